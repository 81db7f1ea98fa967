"""UM-Bridge 1.0: from the body of a request to a query or an immediate reply."""

import json
from collections.abc import Collection
from typing import Any

import numpy as np
from pydantic_core import to_json

from pdebench.core.arrays import Floats
from pdebench.core.inputs import Inputs
from pdebench.serving.queries import ErrorReply, Operation, Query

MODEL_NAME = "forward"
INFO = to_json({"protocolVersion": 1.0, "models": [MODEL_NAME]})
POSTED = ("ModelInfo", "InputSizes", "OutputSizes", *(operation.value for operation in Operation))

#: A double takes up to 24 characters. The rest is for a client that indents its JSON.
_NUMBER_BYTES, _SPARE_BYTES = 64, 2**16
#: How far a bound may move, relatively, when a client computes it or writes it with 15 digits
_ROUNDING = 1e-14
_LONGEST_QUOTE = 40


class Endpoints:
    """The model has one vector of m inputs, and one of q outputs."""

    def __init__(self, inputs: Inputs, outputs: int, supported: Collection[Operation]) -> None:
        self._inputs, self._outputs, self._supported = inputs, outputs, supported
        #: Room for a point and the longest vector that may come with it
        self.largest_request = _SPARE_BYTES + _NUMBER_BYTES * (len(inputs) + max(len(inputs), outputs))
        bounds = np.nan_to_num([inputs.lower, inputs.upper], posinf=0, neginf=0)
        slack = _ROUNDING * np.where(inputs.logarithmic, np.abs(bounds), np.abs(bounds).max(axis=0))
        self._lowest, self._highest = inputs.lower - slack[0], inputs.upper + slack[1]
        self._lowest[inputs.logarithmic & ~inputs.bounded] = np.nextafter(0, 1)

    def read(self, endpoint: str, body: bytes) -> Query | bytes:
        """What the model must be asked, or else the reply itself. `endpoint` is one of POSTED."""
        request = _parsed(body)
        if (name := _required(request, "name")) != MODEL_NAME:
            raise ErrorReply(f'there is no model {_quoted(name)}, only "{MODEL_NAME}"', "ModelNotFound")
        if endpoint == "ModelInfo":
            return to_json({"support": {each.value: each in self._supported for each in Operation}})
        # To ignore it would be to answer for another problem than the one that the client chose.
        if request.get("config") not in (None, {}, []):
            raise ErrorReply("config should be empty: the model's settings are fixed when the server starts")
        if endpoint == "InputSizes":
            return to_json({"inputSizes": [len(self._inputs)]})
        if endpoint == "OutputSizes":
            return to_json({"outputSizes": [self._outputs]})
        return self._query(Operation(endpoint), request)

    def _query(self, operation: Operation, request: dict[str, Any]) -> Query:
        if operation not in self._supported:
            raise ErrorReply(f"this model does not support {operation.value}", "UnsupportedFeature")
        point = self._point(_required(request, "input"))
        if operation is Operation.EVALUATE:
            return Query(operation, point)
        for key in ("inWrt", "outWrt"):
            if type(index := _required(request, key)) is not float or index != 0:
                raise ErrorReply(f"{key} should be 0, the index of the only vector, not {_quoted(index)}")
        key, size = ("sens", self._outputs) if operation is Operation.GRADIENT else ("vec", len(point))
        return Query(operation, point, _vector(_required(request, key), key, size))

    def _point(self, vectors: Any) -> Floats:
        size = len(self._inputs)
        if not isinstance(vectors, list) or len(vectors) != 1:
            raise ErrorReply(f"input should be a list of one list, of length {size}, not {_quoted(vectors)}")
        point = _vector(vectors[0], "input[0]", size)
        if (outside := (point < self._lowest) | (point > self._highest)).any():
            k = int(outside.argmax())
            item = list(self._inputs)[k]
            allowed = "positive" if item.distribution == "lognormal" else f"from {item.a!r} to {item.b!r}"
            raise ErrorReply(f"input[0][{k}], which is {item.name}, should be {allowed}, not {point[k]}")
        return point


def answer_body(query: Query, answer: Floats) -> bytes:
    """Pydantic writes the same shortest digits as `json` does, in a tenth of the time."""
    return to_json(
        {"output": [answer.tolist()] if query.operation is Operation.EVALUATE else answer.tolist()}
    )


def error_body(error: ErrorReply) -> bytes:
    return json.dumps({"error": {"type": error.kind, "message": str(error)}}).encode()


def _parsed(body: bytes) -> dict[str, Any]:
    """Every number becomes a float, so that an integer which is too large is simply infinite."""
    try:
        request = json.loads(body, parse_int=float)
    except RecursionError:
        raise ErrorReply("the request is nested too deeply") from None
    except ValueError as error:
        raise ErrorReply(f"the request is not JSON: {error}") from None
    if not isinstance(request, dict):
        raise ErrorReply(f"the request should be a JSON object, not {_quoted(request)}")
    return request


def _required(request: dict[str, Any], key: str) -> Any:
    if key not in request:
        raise ErrorReply(f'the request has no "{key}"')
    return request[key]


def _vector(values: Any, name: str, size: int) -> Floats:
    if type(values) is float and size == 1:  # as MATLAB writes a vector of one element
        values = [values]
    if not isinstance(values, list) or len(values) != size:
        raise ErrorReply(f"{name} should be a list of length {size}, not {_quoted(values)}")
    if {*map(type, values)} == {float} and np.isfinite(vector := np.array(values)).all():
        return vector
    k = next(k for k, value in enumerate(values) if type(value) is not float or not np.isfinite(value))
    raise ErrorReply(f"{name}[{k}] should be a finite number, not {_quoted(values[k])}")


def _quoted(value: Any) -> str:
    """A part of a request, in a few words."""
    if isinstance(value, list | dict):
        return f"a list of length {len(value)}" if isinstance(value, list) else "an object"
    text = json.dumps(value).removesuffix(".0")
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"
