"""Ray Tune's public names, and which of them the alias lacks.

    python public_names.py list NAMES.json                  # on Ray itself
    python -m tunewright public_names.py check NAMES.json   # prints a line for each gap

A name is public if Ray marks it `PublicAPI` or `DeveloperAPI`, or lists it in an `__all__`.
"""

import importlib
import inspect
import json
import pkgutil
import sys
from unittest import mock

PACKAGES = ("ray.tune", "ray.air")
NOT_API = ("cli", "examples", "release_test_util", "test_utils", "tests")
OPTIONAL = {"keras": "tensorflow tensorflow.keras.callbacks", "comet": "comet_ml"}
VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def import_without_libraries(name):
    """Only Ray's own names are read, so a stand-in does for a library that a module imports."""
    libraries = OPTIONAL.get(name.rpartition(".")[2], "").split()
    stand_in = mock.MagicMock(Callback=type("Callback", (), {}))
    sys.modules.update(dict.fromkeys(libraries, stand_in))
    try:
        return importlib.import_module(name)
    finally:
        for library in libraries:
            del sys.modules[library]


def modules_of(package):
    module = import_without_libraries(package)
    yield module
    for _, name, _ in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not name.startswith("_") and name not in NOT_API:
            try:
                yield from modules_of(f"{package}.{name}")
            except DeprecationWarning:  # a module that Ray has removed
                continue


def is_marked(value):
    own = getattr(value, "__dict__", {})
    kind = own.get("_annotated_type") if own.get("_annotated") else None
    return getattr(kind, "value", None) in ("PublicAPI", "DeveloperAPI")


def is_called(value):
    """Exceptions are caught, and not built."""
    return callable(value) and not (inspect.isclass(value) and issubclass(value, Exception))


def arguments_of(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    names = [each.name for each in parameters if each.kind not in VARIADIC]
    return [name for name in names if name[0] != "_" and name not in ("self", "cls")]


def members_of(cls):
    """The arguments of each public member that Ray defines. Dataclasses' fields are arguments."""
    fields = getattr(cls, "__dataclass_fields__", ())
    own = [vars(base) for base in cls.__mro__ if base.__module__.startswith("ray.")]
    names = {name for each in own for name in each if name[0] != "_" and name not in fields}
    members = {name: getattr(cls, name) for name in sorted(names)}
    return {
        name: arguments_of(member) if inspect.isroutine(member) else []
        for name, member in members.items()
    }


def list_names():
    for module in (each for package in PACKAGES for each in modules_of(package)):
        marked = [
            name
            for name, value in vars(module).items()
            if is_marked(value) and value.__module__ == module.__name__
        ]
        for name in sorted({*marked, *vars(module).get("__all__", ())}):
            value = getattr(module, name)
            if name[0] != "_":
                yield {
                    "module": module.__name__,
                    "name": name,
                    "arguments": arguments_of(value) if is_called(value) else [],
                    "members": members_of(value) if inspect.isclass(value) else {},
                }


def missing_arguments(function, names):
    """Those that the signature lacks. A method's `**keywords` count as taking all."""
    if not names:
        return []
    parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return []
    return [name for name in names if name not in arguments_of(function)]


def lost_arguments(function, names):
    """Those that a class or a function tells neither by its signature nor by its error."""

    def outcome(name):
        required = [
            None
            for each in inspect.signature(function).parameters.values()
            if each.default is each.empty and each.kind not in VARIADIC
        ]
        try:
            function(*required, **{name: None})
        except Exception as error:
            return str(error).replace(name, "")
        return None

    unnamed = [name for name in names if name not in arguments_of(function)]
    unknown = outcome("no_such_argument") if unnamed else None
    return [name for name in unnamed if outcome(name) == unknown and not is_refusal(unknown)]


def is_refusal(error):
    return "is not supported: " in str(error)


def find_gaps(entry):
    path = f"{entry['module']}.{entry['name']}"
    try:
        value = getattr(importlib.import_module(entry["module"]), entry["name"])
    except (ImportError, AttributeError) as error:
        yield from [] if is_refusal(error) else [path]
        return
    path = f"{value.__name__}" if callable(value) else path
    yield from (f"{path}({name}=)" for name in lost_arguments(value, entry["arguments"]))
    for name, arguments in entry["members"].items():
        try:
            member = getattr(value, name)
        except AttributeError as error:
            yield from [] if is_refusal(error) else [f"{path}.{name}"]
        else:
            yield from (f"{path}.{name}({each}=)" for each in missing_arguments(member, arguments))


if __name__ == "__main__":
    command, file_name = sys.argv[1:]
    if command == "list":
        with open(file_name, "w") as file:
            json.dump(list(list_names()), file)
    else:
        with open(file_name) as file:
            gaps = {gap for entry in json.load(file) for gap in find_gaps(entry)}
        print(*sorted(gaps), sep="\n", end="")
