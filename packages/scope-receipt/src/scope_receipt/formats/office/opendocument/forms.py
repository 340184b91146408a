"""The state of OpenDocument's tick boxes and drop-downs."""

from xml.etree.ElementTree import Element

from scope_receipt.formats.layout import drop_down, labelled, tick_box, whole_number


def form_text(element: Element) -> str | None:
    """Return what a form field shows, or None if the element is not one."""
    match element.tag:
        case "checkbox" | "radio":
            state = element.get("current-state") or element.get("current-selected")
            return f"{tick_box(state in ('checked', 'true'))} {element.get('label', '')}\n"
        case "listbox":
            options = element.findall("option")
            chosen = [i for i, each in enumerate(options) if each.get("current-selected") == "true"]
            return drop_down([option.get("label", "") for option in options], *chosen) + "\n"
        case "drop-down":
            choices = "; ".join(label.get("value", "") for label in element.iter("label"))
            return f"{''.join(element.itertext())} {labelled('Choices', choices)}"
        case "fieldmark":  # a field that came from Word
            return _word_field(element)
    return None


def _word_field(element: Element) -> str:
    def values(name: str) -> list[str]:
        return [each.get("value", "") for each in element if each.get("name") == name]

    kind = element.get("type", "")
    if kind.endswith("FORMCHECKBOX"):
        return tick_box("true" in values("Checkbox_Checked"))
    if kind.endswith("FORMDROPDOWN"):
        chosen = [whole_number(value, 0) for value in values("Dropdown_Selected")]
        return drop_down(values("Dropdown_ListEntry"), *chosen or [0])
    return ""
