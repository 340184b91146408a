"""Finding words in the documents, which earns no coverage."""
