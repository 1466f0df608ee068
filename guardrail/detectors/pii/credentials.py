"""Secrets that only their key, their header or their sentence gives away."""

import regex

from guardrail.detectors.pii.emails import is_address
from guardrail.detectors.pii.placeholders import is_placeholder, unless_placeholder
from guardrail.detectors.pii.rule import (
    NEXT_LINE,
    NOT_IN_A_MASK,
    NUMBER_END,
    THEN_VALUE,
    WORD_START,
    CuedRule,
    Locate,
    PiiRule,
    Range,
    cued,
)

_PASSWORD = (
    "password|passwd|passphrase|passcode|pwd|pswd|passwort|kennwort|contrase(?:ñ|Ñ)a|senha"
    "|mot de passe|密码|(?:П|п)ароль|パスワード|identified by"
)
_KEY = (
    "(?:api|access|secret|private|signing|encryption|master|account|subscription|license|app|auth)"
    "[ _.-]?key(?:_base)?|client-key-data|secret|token|credentials?|sessid|jsessionid"
)
# Such tokens page through results or end a text.
_HARMLESS_TOKEN = (
    r"(?i:(?:page|next|cursor|continuation|sync|idempotency|bos|eos|pad|publickey)[_-]?token)"
)
_KEY_CUE = (
    rf"(?:(?i:{_KEY})(?<!{_HARMLESS_TOKEN})|{WORD_START}(?i:auth)(?! [^=:])"
    # Only in a URL: as a JSON key, "signature" seals a model's thinking.
    r"|(?<=[?&]|[?&]X-[A-Za-z]{3,4}?-)(?i:sig|signature|key|code)(?==))"
)
_QUOTED = (
    r"""(?:[bur]?(?P<quote>["'`]))(?P<value>[^\n]{1,512}?)(?P=quote)(?![0-9A-Za-z_!@#$%^*+=-])"""
)
# It ends at a space or at the next parameter, and leaves the sentence its punctuation.
_BARE_CHARACTER = (
    r"""(?![&;,][\w.-]{1,30}=|</|["'][,}\]\s]|["']\Z"""
    # In a line that is split by commas or bars, the next one ends the field.
    r"|,(?<=\S,[^\s,][^\n,]{0,200}?,)|\|(?<=\|[^\n|]{0,200}?\|)|\|(?=\w{1,20}\|))"
    r"[!-~\p{Latin}\p{Cyrillic}]"
)
_BARE = rf"""["'`]?+(?P<value>(?:{_BARE_CHARACTER})++)"""
_VALUE = rf"(?:{_QUOTED}|{_BARE}(?P<prose>(?= (?:[a-z]{{2,12}}+|True|False|None)(?![=:])))?)"
_ASSIGNS = (
    r"""(?:[*"'\]]{0,3}[ \t]{0,40}+(?:=>|:=|[:=：](?![:=])|(?<= )\|)"""
    r"""\*{0,2}(?:(?<!=)[ \t]{0,40}+|(?<= =) )?(?:\[(?=["']))?"""
    rf"(?:{NEXT_LINE}(?=\S++\s*+\Z|\S++\r?\n))?|>)"
)
_YAML_BLOCK = r": ?[|>]-?\r?\n[ \t]{1,40}+"
_FORM_PART = r""""(?<=name="\w{1,40}?")\r?\n\r?\n"""
# setPassword("x"), define('PASSWORD', 'x') and IDENTIFIED BY 'x'.
_ARGUMENT = r"""(?:\(|["'], ?|(?<=(?i:by)) )(?=b?["'])"""
_FLAG = r"(?<=--[a-z-]{1,30}?) (?!-)"
_UNLIKE_A_WORD = r"""(?=[^\s]{0,40}[0-9!@#$%^&]|["'`])"""
_SAYS = (
    rf"\*{{0,2}}(?: {_UNLIKE_A_WORD}(?=[A-Za-z]\S{{5}})|(?:[ ,]{{1,2}}[\w'.@-]{{1,24}}+){{0,9}}?,? "
    rf"(?:(?:is|was|ist|lautet|es|est|é)(?: now| still)?(?::\s{{1,3}}| )"
    rf"|(?:to|as|like):? {_UNLIKE_A_WORD})"
    r"| )[(*]{0,2}"
)
_OWNED = regex.compile(r"(?i)(?<=\b(?:my|our|his|her|the)(?: \w+)? )\w+ is:? \W?\w")
_NOT_A_PASSWORD = regex.compile(
    r"(?i)\w*(?:ed|ing|ly|ble)|not|no|too|very|so|the|an?|in|on|for|still|now|also|wrong|(?:in)?correct"
    r"|(?:in)?valid|weak|strong|(?:in)?secure|safe|long|short|empty|blank|case|set|reset|sent|lost"
    r"|stolen|forgotten|old|new|same|different|ok|okay|fine|good|bad|simple|easy|hard|complex|what"
    r"|being|about|at|just|never|always|private|secret|unique|known|unknown|temporary|important|one"
    r"|mandatory|shown|hidden|kept|due|less|more|that|this|your|my|only|often|part|under|written"
)
_CODE = regex.compile(r"[A-Za-z_][\w.]*(?:\(.*\)|\[.*\]|[(\[](?:[\"'].*|[a-z_.]*))|[{\[|>]")
# After "password = " or "password: " these name a variable; in PASSWORD=... they are the value.
_VARIABLE = regex.compile(r"[a-z_]+(?:\.[A-Za-z_]+)+|[A-Z]+(?:_[A-Z]+)+|[a-z_]*pass(?:word|wd)?")
_PATH = regex.compile(r"~?/[\w./-]*")
_HOMES = ("/home", "/root", "/Users", "/var", "/opt", "/usr", "/tmp", "/app", "/run", "/etc")
_URL = regex.compile(r"https?://[^@]*")
_MIXED = regex.compile(
    r"(?=.*[A-Za-z]).*[0-9]|.*\w[!@#$%^&*+=?]\w|.*[a-z][A-Z].*[a-z][A-Z]|\d{6,}\Z"
)
# A name in code, or a Java object's default text.
_IDENTIFIER = regex.compile(r"[a-z]+(?:[._-]+[a-z]+){2,}|(?:[a-z]+\.)+[A-Z][\w$]+@[0-9a-f]+")
# Such words lead to whom a password went, not to the password.
_TO_SOMEONE = regex.compile(
    r"(?i)\b(?:(?<!(?:set|changed?|updated?) |\As? )to|(?:in|on) as"
    r"|(?<!\bfor .*)(?:e-?mail|address|user|username) (?:is|was)):? [(*]*\Z"
)
_TRAILING = (".", ",", ";", ":", "**")
_OPENERS = {")": "(", "]": "[", "}": "{"}
_MOST_CLOSERS = 6
# A kilobyte of noise is a secret wherever its name has one of these words, as client-key-data has.
_KEY_MATERIAL = regex.compile(
    rf"{WORD_START}(?i:(?:private|priv|api|ssh)?key(?:s|tab|store|ring|file|pair)?|secrets?|token"
    rf"|credentials?|pfx|p12|pkcs(?:8|12)|jks|{_PASSWORD})(?![a-z])"
)
_NOT_KEY_MATERIAL = regex.compile(rf"{WORD_START}(?i:pub(?:lic)?|trust)|{_HARMLESS_TOKEN}")
_NAME_BEFORE = regex.compile(
    r"""(?r)(?P<name>[\w.-]{1,80})["']? ?(?:[:=>](?: !!binary)? ?[|>]?)\s{0,40}["']?"""
)


def names_key_material(text: str, start: int, key: str | None) -> bool:
    """Tell whether the name of the encoded data at `start` says that it is secret.

    `key` is the name of the whole text.
    """
    before = _NAME_BEFORE.match(text, 0, start)
    name = before["name"] if before else "" if start else (key or "")[-80:]
    return bool(_KEY_MATERIAL.search(name)) and not _NOT_KEY_MATERIAL.search(name)


def _ends_in_a_closer(value: str) -> bool:
    if value[-1] in _OPENERS:
        return _OPENERS[value[-1]] not in value
    return value.endswith(_TRAILING)


def _trimmed(match: regex.Match[str]) -> tuple[int, str] | None:
    """The value's start and text, less what closes the sentence or the brackets around it."""
    start, value = match.start("value"), match["value"]
    # One plain word straight after its key is neither code nor an address.
    if value.isalnum() and match.string[start - 1] != " ":
        return None if is_placeholder(value) else (start, value)
    if match["quote"] is None:
        for _ in range(_MOST_CLOSERS):
            if not (value and _ends_in_a_closer(value)):
                break
            value = value[:-2] if value.endswith("**") else value[:-1]
        spaced = match.string[start - 1] == " "
        if _CODE.fullmatch(value) or (spaced and _VARIABLE.fullmatch(value)):
            return None
    if not value or _is_recipient(match, value) or is_placeholder(value) or _URL.fullmatch(value):
        return None
    return start, value


def _is_recipient(match: regex.Match[str], value: str) -> bool:
    """As in "password reset sent to ann1@example.com". The e-mail rule masks it."""
    return "@" in value and bool(_TO_SOMEONE.search(match["says"] or "")) and is_address(value)


def _is_random(value: str) -> bool:
    if (
        len(value) < 8
        or " " in value
        or _IDENTIFIER.fullmatch(value)
        or (_PATH.fullmatch(value) and value.islower())
    ):
        return False
    return len(value) >= 16 or bool(_MIXED.match(value))


def _password(match: regex.Match[str]) -> Range | None:
    if not (trimmed := _trimmed(match)):
        return None
    start, value = trimmed
    # PWD is also the working directory, and a test run counts what it passed.
    is_path = "/" in value and _PATH.fullmatch(value)
    if is_path and (match[0][:3].lower() == "pwd" or value.startswith(_HOMES)):
        return None
    if value.isdigit() and len(value) < 4:
        return None
    if match["says"] is None:
        # "password: authentication failed" is a sentence, not a setting.
        spaced = match.string[start - 1] == " "
        plausible = not (spaced and value.isalpha() and match["prose"] is not None)
    else:
        plausible = len(value) >= 4 and bool(
            _MIXED.match(value)
            or (match["quote"] and match["says"].strip(" ,'\""))
            or match[0][:10].lower() == "identified"
            or (_OWNED.match(match.string, *match.span()) and not _NOT_A_PASSWORD.fullmatch(value))
        )
    return (start, start + len(value)) if plausible else None


def _key(match: regex.Match[str]) -> Range | None:
    trimmed = _trimmed(match)
    if not trimmed or not _is_random(trimmed[1]):
        return None
    start, value = trimmed
    if match["says"] is not None and (len(value) < 16 or not _MIXED.match(value)):
        return None
    return start, start + len(value)


def _keyed(trigger: str, cue: str, locate: Locate) -> CuedRule:
    return CuedRule(
        type="SECRET",
        trigger=trigger,
        confirm=(
            rf"{cue}{NOT_IN_A_MASK}(?:_?[0-9]|_confirm(?:ation)?)?"
            rf"(?:{THEN_VALUE}|{_YAML_BLOCK}|{_FORM_PART}|{_ASSIGNS}|{_FLAG}"
            rf"|(?P<says>{_ARGUMENT}|s?{_SAYS}|[是は])){_VALUE}"
        ),
        before=24,
        locate=locate,
        cue=cue,
        # Under a key, the whole string is the value, as if it were quoted.
        value=r"(?P<says>(?!))?(?P<prose>(?!))?(?P<quote>)(?P<value>(?s:.+))",
    )


def _header(name: str, value: str) -> CuedRule:
    cue = f"(?i:{name})"
    return CuedRule(
        type="SECRET",
        trigger=name,
        confirm=rf"""{cue}["'\]]{{0,2}} ?[:=,] ?\[?["']?{value}""",
        before=16,
        locate=unless_placeholder,
        cue=cue,
        value=value,
    )


# An error code or a postal code is "the code" too, but hardly "your verification code".
_IS_YOUR = (
    r"(?i: is (?:your|my|the) (?:[a-z-]{1,14} ){0,2}?(?<!(?:zip|postal|post|error|promo|area) ))"
    r"(?<!(?i:the) (?:\w{1,14}? )?(?=(?i:code)))"
)
_CREDENTIAL = r"(?P<value>[0-9A-Za-z._~+/:|-]{6,}+={0,2})(?<![.:])"
_PARAMETERS = r"""(?P<value>(?:,? ?\w{1,20}=(?:"[^"\n]*+"|[^\s,"']++))++)"""
_COOKIE = r"""(?!(?i:path|domain|expires|max-age|samesite)=)[\w.$-]{1,80}+=(?:[^\s;"',]++)?"""

RULES = (
    _keyed(
        rf"(?:{_PASSWORD})s?[^a-z]|(?:pass|pw)(?:[\"':=\n,;\t]| [:=]| is )",
        rf"(?:(?i:{_PASSWORD})|{WORD_START}(?i:pass|pw)(?=[\"':=]| [:=]|(?<=w) is |\Z))",
        _password,
    ),
    _keyed(
        rf"(?:{_KEY}|auth)s?[^a-z]|[?&-](?:sig|signature|key|code)=",
        _KEY_CUE,
        _key,
    ),
    _header(
        "authorization",
        rf"(?:(?i:digest|oauth|aws4-hmac-sha256) (?=\w+=){_PARAMETERS}"
        rf"|(?:(?i:basic|bearer|token|bot|apikey|api-key|negotiate|ntlm|splunk|dpop) "
        rf"|(?=[A-Za-z._-]*[0-9])(?=\S{{16}})){_CREDENTIAL})",
    ),
    _header("cookie", rf"(?P<value>{_COOKIE}(?:; ?{_COOKIE})*+)"),
    PiiRule(
        type="SECRET",
        trigger="bearer [0-9a-z._~+/-]{12}",
        confirm=(
            r"(?i:bearer) (?=[A-Za-z._~+/-]{0,40}[0-9]|\w{24})"
            r"(?P<value>[0-9A-Za-z_~+/-]{12,}+(?:\.[0-9A-Za-z_~+/-]++)*+=*)"
        ),
        before=19,
    ),
    PiiRule(
        type="SECRET",
        trigger=r" -u ?[^\s:]+:| --user[ =][^\s:]+:|(?-i: -p)[^\s]{4}|sshpass -p| -a [^\s]{4}",
        confirm=(
            r"""(?<= )(?:-u ?|--user[ =])(?<=curl [^\n]{0,200}?)"""
            r"""["']?[^\s:"']{1,64}:(?P<value>[^\s"']++)"""
            r"""|(?<= )-p(?<=(?:mysql|mariadb)[^\n|]{0,200}?)["']?(?P<value>[^\s"']{4,}+)"""
            r"""|(?:-p(?<=sshpass -p)|-a(?<=redis-cli[^\n|]{0,200}? -a)) """
            r"""["']?(?P<value>[^\s"']{4,}+)"""
        ),
        before=74,
        locate=unless_placeholder,
    ),
    # The cue may also follow the value, or be the path of a reset link.
    PiiRule(
        type="SECRET",
        trigger=r" is (?:your|my|the) (?:[a-z-]+ ){0,2}(?:code|otp|pin|password)",
        confirm=(
            rf"(?<!\S)(?:(?P<value>[0-9]{{4,8}}){_IS_YOUR}(?i:code|otp|pin)"
            r"|(?P<value>[!#-&(-~]{6,32}+)(?<![,.;:])(?<=[0-9!@#$%^&]\S{0,31}?)"
            rf"{_IS_YOUR}(?i:password))(?![a-z])"
        ),
        before=80,
        locate=unless_placeholder,
    ),
    PiiRule(
        type="SECRET",
        trigger="reset[_/-]?password/|password[_/-]?reset/",
        confirm=(
            r"(?i:reset[_/-]?password|password[_/-]?reset)/"
            r"(?=[\w/-]{0,40}[0-9])(?P<value>[0-9A-Za-z_/-]{20,}+)"
        ),
        before=15,
    ),
    cued(
        "SECRET",
        "(?:security|pin|verification|confirmation|login|one-time)[ _-]?code",
        rf"(?<=[^ ]|(?i:is|[:=]|cv[vc]2?|code) |\A)(?P<value>[0-9]{{3,8}}){NUMBER_END}",
        acronyms="cvv2?|cvc|pin|otp",
    ),
)
