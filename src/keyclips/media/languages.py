"""Language tags as file names, containers and people write them."""

import re

# The two-letter code, then the three-letter codes and the names that subtitle files go by.
_TABLE = """
af afr afrikaans; ar ara arabic; bg bul bulgarian; bn ben bengali; bs bos bosnian; ca cat catalan;
cs ces cze czech; cy cym wel welsh; da dan danish; de deu ger german deutsch; el ell gre greek;
en eng english; es spa esp spanish español espanol castellano; et est estonian; eu eus baq basque;
fa fas per persian farsi; fi fin finnish; fr fra fre french français francais; gl glg galician;
gu guj gujarati; he heb iw hebrew; hi hin hindi; hr hrv croatian; hu hun hungarian magyar;
hy hye arm armenian; id ind indonesian; is isl ice icelandic; it ita italian italiano;
ja jpn jp japanese; ka kat geo georgian; kk kaz kazakh; kn kan kannada; ko kor kr korean;
lt lit lithuanian; lv lav latvian; mk mkd mac macedonian; ml mal malayalam; mr mar marathi;
ms msa may malay; nl nld dut dutch nederlands; no nor nb nob norwegian; pa pan punjabi;
pl pol polish polski; pt por pob portuguese português brazilian; ro ron rum romanian;
ru rus russian русский; sk slk slo slovak; sl slv slovenian; sq sqi alb albanian; sr srp serbian;
sv swe swedish svenska; sw swa swahili; ta tam tamil; te tel telugu; th tha thai;
tl tgl fil tagalog filipino; tr tur turkish türkçe; uk ukr ukrainian; ur urd urdu;
vi vie vietnamese; zh zho chi chs cht chinese
"""
_CODES = {name: row.split()[0] for row in _TABLE.split(";") for name in row.split()}


def is_known(word: str) -> bool:
    return word.casefold() in _CODES


def code(tag: str | None) -> str | None:
    """`en` for `en-US`, `eng` and `English`. A tag that is not in the table stands for itself."""
    first = re.split("[-_]", (tag or "").casefold())[0]
    return None if first in ("", "und", "unk", "mul", "zxx") else _CODES.get(first, first)


def differ(first: str | None, second: str | None) -> bool:
    """Whether both tags name a language, and not the same one."""
    codes = {code(first), code(second)}
    return None not in codes and len(codes) == 2
