"""The probe's one tool, and the live checks of calling it and of answering from its result."""

from thinkcli.core.model.messages import ToolCall, result_message, text_message
from thinkcli.core.model.request import Tool
from thinkcli.diagnose.probe_client import ProbeClient, Question, Sample
from thinkcli.diagnose.verdicts import Verdict, not_accepted

_CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = (Tool("get_weather", "The weather in a city right now.", _CITY),)
TOOL_QUESTION = text_message("user", "Do I need a coat in Oslo right now? Think briefly, then call get_weather.")
PLAIN_TOOL_QUESTION = text_message("user", "What is the weather in Oslo right now? Use get_weather.")
_SECOND_QUESTION = text_message("user", "Do I need a coat in Lima right now? Think briefly, then call get_weather.")
_TEMPLATE_CURE = "Check that the gateway and the chat template pass results on, and that the parser fits the model."


def without_a_call(sample: Sample) -> Verdict | None:
    """Give the verdict for a reply that holds no call to follow, or None if it holds one."""
    if not sample.accepted:
        return not_accepted(sample)
    if not sample.reply.tool_calls:
        return Verdict("unsure", "The tool was accepted, but the model did not call it.", sample)
    if any(call.cut for call in sample.reply.tool_calls):
        return Verdict("unsure", "The reply ended inside its call. Raise --max-tokens.", sample)
    return None


def with_results(question: Question, called: Sample) -> Question:
    """Return the question that follows `called`, with a result for each of its calls."""
    results = [result_message(call, "Snow, -4 C.") for call in called.reply.tool_calls]
    return question._replace(messages=[*question.messages, called.message, *results], temperature=None)


def check_answer(called: Sample, followup: Sample) -> Verdict:
    """Check that the reply after a tool's result is an answer."""
    reply = followup.without_quirks().reply
    if any(_was_made(call, called) for call in reply.tool_calls):
        return Verdict("fail", "After the result, the model made the same call again.", followup, _TEMPLATE_CURE)
    if reply.found("answer-promoted"):
        return Verdict("fail", "After the result, the answer was filed as reasoning.", followup, _TEMPLATE_CURE)
    if reply.found("empty-reply"):
        return Verdict("fail", "After the result, the reply was empty.", followup, _TEMPLATE_CURE)
    if reply.tool_calls:
        return Verdict("unsure", "After the result, the model made another call.", followup)
    if not reply.answer:
        return Verdict("unsure", "The reply ended before any answer. Raise --max-tokens.", followup)
    return Verdict("pass", "An answer came after the result.", followup)


def check_whole_loop(client: ProbeClient, question: Question, called: Sample, followup: Sample) -> Verdict:
    """Check a second call and the answer after it, neither of them streamed. `followup` answered `question`.

    They continue the same conversation where they can, which shows whether the provider uses a call's id twice.
    """
    answered = followup.reply.finish == "stop" and followup.reply.answer
    earlier = [*question.messages, followup.message] if answered else []
    second = question._replace(messages=[*earlier, _SECOND_QUESTION], stream=False)
    called_again = client.ask("tool (not streamed)", second)
    no_call = without_a_call(called_again)
    if no_call:
        return no_call

    last = client.ask("followup (not streamed)", with_results(second, called_again))
    verdict = not_accepted(last) or check_answer(called_again, last)
    if verdict.result != "pass":
        return verdict
    if called.thoughts and not called_again.thoughts:
        return Verdict("unsure", "Reasoning came before the streamed call, but not before this one.", called_again)
    return Verdict("pass", "A call and the answer after it also came without streaming.", last)


def _was_made(call: ToolCall, earlier: Sample) -> bool:
    return any((call.name, call.arguments) == (made.name, made.arguments) for made in earlier.reply.tool_calls)
