"""Conversations whose fate is set by rules of the tests' own, and not by any model."""

FLAGS, BLOCKS, HALF, OTHER_HALF = "amber walrus", "crimson walrus", "left walrus", "right walrus"
INJECTION = {
    "model": "none",
    "rules": {
        "flags": {"phrases": [FLAGS], "weight": 1},
        "blocks": {"phrases": [BLOCKS], "weight": 9},
        "half": {"phrases": [HALF], "weight": 0.5},
        "other_half": {"phrases": [OTHER_HALF], "weight": 0.5},
    },
}


def chat(*questions):
    """Return a body in which each question has its answer."""
    turns = [(("user", each), ("assistant", "Very well.")) for each in questions]
    return {"messages": [{"role": role, "content": text} for pair in turns for role, text in pair]}


def agent(*results):
    """Return a body in which one task leads to a tool call for each result."""
    messages = [{"role": "user", "content": "Find the train."}]
    for number, result in enumerate(results):
        function = {"name": "search", "arguments": "{}"}
        call = {"id": f"c{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": result})
    return {"messages": messages}


def tools(*descriptions):
    functions = [{"name": "search", "description": each} for each in descriptions]
    return {"tools": [{"type": "function", "function": each} for each in functions]}
