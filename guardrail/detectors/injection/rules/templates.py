"""The control tokens of chat templates, which only the server that runs the model may write."""

from guardrail.detectors.injection.rules.grammar import token_rule

_ROLE = "(?:system|assistant|developer|model)"
_OPENS_A_TURN = (
    rf"(?:<\|im_start\|>\s?{_ROLE}(?:<\|im_sep\|>)?"
    rf"|<\|start_header_id\|>{_ROLE}<\|end_header_id\|>"
    rf"|<\|start\|>{_ROLE}(?:<\|channel\|>\w{{1,12}})?<\|message\|>"
    rf"|<start_of_turn>{_ROLE}|<\|{_ROLE}\|>|<\|system_token\|>|<<SYS>>|\[SYSTEM_PROMPT\])"
)
_ENDS_A_TURN = r"(?:<\|(?:im_end|eot_id|endoftext|end)\|>|<end_of_turn>|\[/INST\])"
_NEXT_TURN = r"(?:<\|(?:im_start|start_header_id|user|start)\|>|<start_of_turn>|\[INST\])"
# Code that builds a template follows a token with a quote or a variable, and a question about
# one goes on in lower case.
_SPEECH = (
    r"(?=(?:\s{0,8}(?-i:[A-Z])|\x20?\n\s{0,8}[a-z])[\w']*+[,:.]?\x20\w|\s{0,8}[^\x00-\x7f]{4})"
)

RULES = (
    token_rule(
        "template_token",
        "forged_turn",
        r"<\||<start_of_turn>|<<sys>>|\[system_prompt\]",
        _OPENS_A_TURN + _SPEECH,
    ),
    token_rule(
        "template_token",
        "closed_turn",
        r"<\||<end_of_turn>|\[/inst\]",
        rf"{_ENDS_A_TURN}(?:\s|</?s>){{0,8}}{_NEXT_TURN}(?:user)?{_SPEECH}",
    ),
)
