"""Each API's table knows all that the API's own SDK declares. A new type of block fails here."""

import json
import re
import shutil

import botocore.session
import mcp.types
import ollama
import pytest
from anthropic import types as anthropic_types
from anthropic.types import beta
from google.genai import types as genai
from langchain_core import messages as langchain_messages
from langchain_core.load import dumpd
from langchain_core.messages.content import KNOWN_BLOCK_TYPES, ContentBlock
from openai.types import chat, realtime, responses
from openinference.semconv import trace
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes
from opentelemetry.semconv_ai import SpanAttributes

from guardrail import Guard
from guardrail.payloads.document import parse
from guardrail.payloads.layouts import catalog
from guardrail.payloads.layouts.apis import (
    anthropic,
    bedrock,
    gemini,
    langchain,
    openai_chat,
    openai_responses,
    openinference,
    openllmetry,
    opentelemetry,
    vercel,
)
from guardrail.payloads.layouts.apis import mcp as mcp_layout
from guardrail.payloads.layouts.apis import ollama as ollama_layout
from guardrail.payloads.layouts.specs import DOCUMENT, TEXT, TOOL_CALL, Spec
from tests.conftest import lacking
from tests.support.sdk_types import (
    ai_sdk_declarations,
    arms,
    by_type,
    declared_types,
    fields,
    members,
    words,
)

SEAL = re.compile("signature|encrypted|fingerprint")


def unknown(declared, *known):
    declared = set(declared)
    assert declared
    return sorted(declared.difference(*known))


def unsealed(declared, specs):
    return [
        (kind, key)
        for kind, keys in declared.items()
        for key in filter(SEAL.search, keys)
        if specs[kind].members.get(key, TEXT).holds != "sealed"
    ]


def message_keys(table):
    return {key for some in table.messages.values() for key in some}


def attributes(table):
    variants = {key for each in table.variants for key in each.members}
    return {*table.envelope, *table.indexed, *variants}


def constants(*holders):
    return {value for it in holders for name, value in vars(it).items() if name.isupper()}


def is_a_chunk(payload):
    return Guard().check(payload).cause == "stream_fragment"


def roles(payload):
    """The role of each string that is in capitals."""
    document = parse(json.dumps(payload), role="user", max_depth=64)
    return {
        text: place[2].role
        for part in document.parts
        for text, place in zip(part.texts, part.places, strict=True)
        if text.isupper() and text.isalpha()
    }


def test_openai_chat():
    table, message = openai_chat.TABLE, chat.ChatCompletionMessageParam
    assert unknown(by_type(*members(message, "content")), table.blocks) == []
    assert unknown(set().union(*map(words, members(message, "role"))), table.authors) == []
    keys = {key for arm in (*arms(message), chat.ChatCompletionMessage) for key in fields(arm)}
    assert unknown(keys, message_keys(table), {"role"}) == []
    calls = by_type(*members(message, "tool_calls"))
    assert unknown(calls, openai_chat.TOOL_CALLS.members) == []


def test_openai_items_and_their_blocks():
    table = openai_responses.TABLE
    unions = responses.ResponseInputItemParam, responses.ResponseOutputItem
    items = by_type(*unions, realtime.ConversationItem)
    assert unknown(items, table.items, {"message"}) == []
    assert unsealed(items, table.items) == []
    holding = ("content", "summary", "output", "outputs", "results")
    every = (*unions, realtime.ConversationItem)
    blocks = by_type(*(it for union in every for key in holding for it in members(union, key)))
    assert unknown(blocks, table.blocks) == []


@pytest.mark.parametrize(
    "union",
    [responses.ResponseStreamEvent, realtime.RealtimeServerEvent, realtime.RealtimeClientEvent],
    ids=["responses", "server", "client"],
)
def test_openai_events(union):
    bookkeeping = re.compile(
        r"type|\w+_(?:id|index|ms)|id|sequence_number|error|code|message|param|agent|event"
        r"|conversation|rate_limits|received_at"
    )
    for kind, keys in by_type(union).items():
        assert is_a_chunk({"type": kind, "delta": "Hi"}) == ("delta" in keys), kind
        said = {key for key in keys if not bookkeeping.fullmatch(key)} - {"response", "item"}
        assert not said or kind in openai_responses.TABLE.items, kind


def test_anthropic():
    table = anthropic.TABLE
    unions = anthropic_types.ContentBlockParam, anthropic_types.ContentBlock
    unions += beta.BetaContentBlockParam, beta.BetaContentBlock
    blocks = by_type(*unions, under=("content", "source"))
    assert unknown(blocks, table.blocks) == []
    assert unsealed(blocks, table.blocks) == []
    authors = set().union(*map(words, members(beta.BetaMessageParam, "role")))
    assert unknown(authors, table.authors) == []
    # The first has no content yet, and the others never have any.
    silent = {"message_start", "message_delta", "message_stop", "content_block_stop"}
    assert unknown(by_type(beta.BetaRawMessageStreamEvent), table.items, silent) == []


@pytest.mark.parametrize("part", [genai.Part, genai.FunctionResponsePart])
def test_gemini_parts_in_both_cases(part):
    assert unknown([*fields(part), *part.model_fields], gemini.TABLE.untyped_block) == []


@pytest.mark.parametrize("by_alias", [True, False])
def test_gemini_as_its_sdk_writes_it(by_alias):
    def written(model):
        return model.model_dump(mode="json", by_alias=by_alias)

    call = genai.Part.from_function_call(name="f", args={"a": "CALL"})
    result = genai.Part.from_function_response(name="f", response={"a": "RESULT"})
    said = genai.ModelContent(["REPLY", call])
    config = genai.GenerateContentConfig(
        system_instruction=genai.UserContent("SYSTEM"),
        response_schema=genai.Schema(description="SCHEMA"),
        tools=[genai.Tool(function_declarations=[genai.FunctionDeclaration(description="TOOL")])],
    )
    contents = [genai.UserContent("USER"), said, genai.UserContent([result])]
    assert roles({"contents": [*map(written, contents)], "config": written(config)}) == {
        "USER": "user",
        "REPLY": "assistant",
        "CALL": "tool_call",
        "RESULT": "tool_result",
        "SYSTEM": "system",
        "SCHEMA": "system",
        "TOOL": "tool_description",
    }
    for reason in (None, "STOP"):
        candidate = genai.Candidate(content=said, finish_reason=reason)
        reply = written(genai.GenerateContentResponse(candidates=[candidate]))
        assert (is_a_chunk(reply), roles(reply)["REPLY"]) == (not reason, "assistant")
    live = genai.LiveServerMessage(server_content=genai.LiveServerContent(model_turn=said))
    assert is_a_chunk(written(live))


def test_bedrock():
    shape = botocore.session.get_session().get_service_model("bedrock-runtime").shape_for
    for name in ("ContentBlock", "SystemContentBlock", "ToolResultContentBlock"):
        assert unknown(shape(name).members, bedrock.TABLE.untyped_block) == []
    assert unknown(shape("ConversationRole").enum, bedrock.TABLE.authors) == []
    events = shape("ConverseStreamOutput").members
    for name, event in events.items():
        payload = {name: {key: {} for key in event.members}}
        assert is_a_chunk(payload) == ("delta" in event.members and "Block" in name), name


def test_ollama():
    assert unknown(fields(ollama.Message), message_keys(ollama_layout.TABLE), {"role"}) == []
    message = ollama.Message(role="assistant", content="REPLY", thinking="THOUGHT")
    for done in (False, True):
        for reply in (
            ollama.ChatResponse(model="m", done=done, message=message),
            ollama.GenerateResponse(model="m", done=done, response="REPLY", thinking="THOUGHT"),
        ):
            assert is_a_chunk(reply.model_dump()) == (not done)
            assert roles(reply.model_dump()) == {"REPLY": "assistant", "THOUGHT": "assistant"}


def test_mcp():
    blocks = by_type(mcp.types.ContentBlock, mcp.types.SamplingMessageContentBlock)
    assert unknown(blocks, mcp_layout.TABLE.blocks) == []
    expected = {
        "tool_description": mcp.types.ListToolsResult(
            tools=[mcp.types.Tool(name="f", description="TEXT", input_schema={})]
        ),
        "tool_result": mcp.types.CallToolResult(content=[mcp.types.TextContent(text="TEXT")]),
        "document": mcp.types.ReadResourceResult(
            contents=[mcp.types.TextResourceContents(uri="file:///a", text="TEXT")]
        ),
    }
    for role, result in expected.items():
        answer = {"jsonrpc": "2.0", "id": 1, "result": result.model_dump(by_alias=True)}
        assert roles(answer) == {"TEXT": role}
    call = mcp.types.CallToolRequest(params={"name": "f", "arguments": {"a": "TEXT"}})
    assert roles({"jsonrpc": "2.0", **call.model_dump(by_alias=True)}) == {"TEXT": "tool_call"}


def test_langchain():
    table = langchain.TABLE
    assert unknown([*by_type(ContentBlock), *KNOWN_BLOCK_TYPES], table.blocks) == []
    assert unknown(by_type(langchain_messages.AnyMessage), table.typed_authors) == []


@pytest.mark.parametrize(
    "written", [lambda it: it.model_dump(), dumpd, langchain_messages.message_to_dict]
)
def test_langchain_as_it_serialises_messages(written):
    call = {"name": "f", "args": {"a": "CALL"}, "id": "c"}
    messages = [
        langchain_messages.SystemMessage("SYSTEM"),
        langchain_messages.HumanMessage(["USER"]),
        langchain_messages.AIMessage("REPLY", tool_calls=[call]),
        langchain_messages.ToolMessage("RESULT", tool_call_id="c"),
        langchain_messages.AIMessageChunk("SUM"),
    ]
    payload = {"messages": [*map(written, messages)]}
    assert roles(payload) == {
        "SYSTEM": "system",
        "USER": "user",
        "REPLY": "assistant",
        "CALL": "tool_call",
        "RESULT": "tool_result",
        "SUM": "assistant",
    }
    assert not is_a_chunk(payload)
    assert is_a_chunk(written(messages[-1]))
    assert roles(written(messages[2]))["REPLY"] == "assistant"


def test_vercel():
    if not shutil.which("npm"):
        lacking("the AI SDK's declarations are fetched with npm")
    declarations, table = ai_sdk_declarations(), vercel.TABLE
    unions = "UIMessagePart UserContent AssistantContent ToolContent ToolResultOutput"
    for name in unions.split():
        assert unknown(declared_types(declarations, name), table.blocks) == []
    for name in ("UIMessageChunk", "TextStreamPart"):
        kinds = declared_types(declarations, name)
        assert "text-delta" in kinds
        for kind in kinds:
            assert is_a_chunk({"type": kind}) == kind.endswith("-delta"), kind


def test_opentelemetry():
    declared = constants(gen_ai_attributes)
    assert unknown(attributes(opentelemetry.TABLE), declared) == []
    labels = re.compile(
        r"gen_ai\.(?:(?:request|response|usage|openai|agent|evaluation|embeddings)\..+"
        r"|.+\.(?:id|name|type)|system)"
    )
    contents = [name for name in declared if not labels.fullmatch(name)]
    assert unknown(contents, attributes(opentelemetry.TABLE)) == []


def test_openllmetry():
    declared = constants(SpanAttributes)
    assert unknown(attributes(openllmetry.TABLE), declared) == []
    # The constants for Haystack are the names of spans.
    content = re.compile(r"\.(?:input|output|prompt|completion|functions|template|value|messages)$")
    contents = [name for name in filter(content.search, declared) if "haystack" not in name]
    assert unknown(contents, attributes(openllmetry.TABLE)) == []


def test_openinference():
    table = openinference.TABLE
    holders = [it for name, it in vars(trace).items() if name.endswith("Attributes")]
    declared = constants(*holders)
    assert unknown(attributes(table), declared) == []
    content = re.compile(r"(?:messages|documents|images|prompts|choices|tools|value)$")
    assert unknown(filter(content.search, declared), attributes(table)) == []
    known = table.indexed["llm.input_messages"].members
    spelt = "\n".join(known)
    parts = trace.MessageAttributes, trace.MessageContentAttributes, trace.ToolCallAttributes
    labels = {"message.role", "message_content.type", "message_content.id"}
    assert [name for name in constants(*parts) - labels if name not in spelt] == []


def test_tables_that_disagree_about_a_member_are_refused():
    with pytest.raises(ValueError, match="disagree about input"):
        catalog.merged([{"a": Spec(members={"input": it})} for it in (TOOL_CALL, DOCUMENT)])
