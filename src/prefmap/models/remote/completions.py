"""A chat completion, in the shapes that servers give it."""

from typing import Any

from pydantic import BaseModel, Field, field_validator


class Token(BaseModel):
    token: str
    logprob: float | None = None
    top_logprobs: list["Token"] | None = None


class Logprobs(BaseModel):
    content: list[Token] | None = None


class Said(BaseModel):
    content: str | None = None
    refusal: str | None = None

    @field_validator("content", mode="before")
    @classmethod
    def _from_parts(cls, content: Any) -> Any:
        """Other parts hold the model's thinking."""
        if not isinstance(content, list):
            return content
        parts = (own if isinstance(own, dict) else {"text": own} for own in content)
        return "".join(
            str(own.get("text") or "")
            for own in parts
            if own.get("type", "text") in ("text", "output_text")
        )


class Choice(BaseModel):
    message: Said | None = None  # A content filter may leave it out.
    finish_reason: str | None = None
    logprobs: Logprobs | None = None


class Counts(BaseModel):
    prompt_tokens: int | None = None


class Completion(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    usage: Counts | None = None
