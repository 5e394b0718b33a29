"""The base of every spec model."""

import difflib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Final, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

_BROKEN: Final = object()


class Unreadable(AttributeError):
    """A salvaged model was asked for a field that had a mistake of its own."""


class Salvage:
    """Validation context that keeps what is sound, so that checks across fields can still run."""


class UnknownKey(ValueError):
    """Carried by the error for a key that a model does not have."""


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    # Keys that are reserved or misplaced, with what to tell the user.
    refused: ClassVar[Mapping[str, str]] = {}

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        if key in cls.refused:
            return cls.refused[key]
        if meant := cls._meant_by(key):
            return f"unknown key; did you mean {meant}?"
        return f"unknown key; remove it, or use one of {', '.join(cls._keys())}"

    @classmethod
    def _keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def _meant_by(cls, key: str) -> str | None:
        known = {known.lower(): known for known in cls._keys()}
        return next((known[close] for close in difflib.get_close_matches(key.lower(), known, n=1)), None)

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, data: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Self:
        model: Self
        if not isinstance(data, dict):
            model = handler(data)
        elif isinstance(info.context, Salvage):
            fields = {field.alias: field for field in cls.model_fields.values()}
            misspelt = {cls._meant_by(str(key)) for key in data.keys() - fields.keys()}  # their defaults would mislead
            missing = {key: _BROKEN for key, field in fields.items() if field.is_required() or key in misspelt}
            model = handler(missing | {key: value for key, value in data.items() if key in fields})
            for name in [name for name, value in vars(model).items() if value is _BROKEN]:
                del vars(model)[name]
        else:
            try:
                model = handler(data)
            except ValidationError as error:
                raise cls._with_suggestions(error) from None
        return model

    @classmethod
    def _with_suggestions(cls, error: ValidationError) -> ValidationError:
        details: list[Any] = []
        for detail in error.errors():
            if detail["type"] in ("extra_forbidden", "invalid_key"):
                explanation = UnknownKey(cls.explain_unknown(str(detail["loc"][-1])))
                details.append({**detail, "type": "value_error", "ctx": {"error": explanation}})
            else:
                details.append(detail)
        return ValidationError.from_exception_data(error.title, details, hide_input=True)

    @field_validator("*", mode="wrap")
    @classmethod
    def _salvage(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            return handler(value)
        except ValidationError:
            if isinstance(info.context, Salvage):
                return _BROKEN
            raise

    if not TYPE_CHECKING:  # a visible __getattr__ would make every misspelt field type-check

        def __getattr__(self, name: str) -> Any:
            if name in type(self).model_fields:
                raise Unreadable(name)
            return super().__getattr__(name)
