"""The names that reading and writing Gemini's wire share."""

from typing import Final

WIRE: Final = "gemini"
SIGNATURE = "thoughtSignature"
SAMPLING = {
    "max_tokens": "maxOutputTokens",
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "seed": "seed",
    "stop": "stopSequences",
    "presence_penalty": "presencePenalty",
    "frequency_penalty": "frequencyPenalty",
}
HOSTED_WORK = ("executableCode", "codeExecutionResult", "toolCall", "toolResponse")
"""The keys of the parts that record a hosted tool's work."""
