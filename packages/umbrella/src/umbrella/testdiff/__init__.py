"""Which tests a change adds, removes or disables."""
