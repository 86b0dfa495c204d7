"""Text from models, users and receipts, made safe to sign or to show."""

import re

SURROGATE = re.compile("[\ud800-\udfff]")
# Controls become their Unicode pictures; C1 controls and direction overrides have none.
_VISIBLE = (
    {code: 0x2400 + code for code in range(0x20) if chr(code) not in "\n\t"}
    | {0x7F: 0x2421}
    | dict.fromkeys([*range(0x80, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)], 0xFFFD)
)


def well_formed(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot carry."""
    return SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Keep line breaks and tabs, and let nothing else steer a terminal."""
    return well_formed(text).replace("\r\n", "\n").translate(_VISIBLE)


def first_line(message: object) -> str:
    """As much of a library's error as belongs in one of ours."""
    return str(message).strip().partition("\n")[0][:300]
