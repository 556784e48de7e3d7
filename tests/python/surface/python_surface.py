"""Describes the package's public names as lines of text, and checks it against such lines.

A line is a name without the leading "tunewright.", and then one of:

    module
    def(a, b=1, *, c)      a function or method; "static" and "classmethod" take the place of "def"
    class(a, b=1) < Base   with its nearest public bases, whose members are not listed again
    attribute              a property, a field, or an attribute that methods assign
    = 5                    a constant
    is tune.Tuner          another name for something that is described under that name
"""

import ast
import enum
import functools
import importlib
import inspect
import pkgutil
import re
import textwrap
from inspect import Parameter
from types import ModuleType

import tunewright
from tunewright import alias_ray

# What pickles can name besides the public classes and functions: their state and `__reduce__`.
PICKLED_INTERNALS = """
    _checkpoint:_DictCheckpoint _result:_load_result _storage.location:Location
    _storage.location:_unpickle compat.joined_analysis:JoinedAnalysis exceptions:_task_error
    integration._training:_rebuild tune.analysis._stored:StoredTrial
    tune.analysis._stored:_run_from_image tune.experiment.trial:_Origin
    tune.search._foreign:Range tune.search._model:_Evaluated tune.search._optuna_space:Declared
    tune.search._optuna_space:DefinedByRun tune.search._task:Task tune.trainable.util:_BoundFunction
    tune.search._native:_Drive tune.schedulers._ports:Roster tune.schedulers._builtin:ByName
    tune.schedulers._builtin:NativeScheduler tune.schedulers.pb2:_build tune.schedulers.pbt:_build
    tune.stopper:_NativeStopper tune.search.optuna:_make_calls tune.search.optuna:_Calls
    _mappings:TypedKey _pickling.identity:fill _pickling.identity:find_in_module
    _pickling.identity:find_or_make _pickling.identity:keep _pickling.identity:make_class
    _pickling.ray_handles:load_actor _pickling.ray_handles:load_ref _pickling.reducers:fill_enum
    _pickling.reducers:make_cached _pickling.reducers:make_context_variable
    _pickling.reducers:register_all _pickling.reducers:set_attributes
    _pickling.script:globals_for_function distributed._train.callbacks:TrainCallbacks
    distributed._train.loop:Training distributed._train.trainer:_Trainable
    tune.analysis._by_trial:_ByTrial tune.search._flat_space:FlatSpace
    tune.search.optuna:_new_with_locks tune.stopper:_Default
""".split()  # noqa: SIM905

_PROTOCOL = re.compile(r"__(call|len|iter|next|getitem|contains|enter|exit|fspath)__")
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_MISSING = object()

# The first release's refusals took any arguments and raised, so no program relies on a signature.
_ALWAYS_RAISED = re.compile(r"tune\.search\.(ax|bayesopt|hebo|nevergrad|skopt|zoopt)\.")


def describe_names():
    exports = _list_exports()
    # An object is described under its shortest name, with a preference for today's `tune`.
    homes = {}
    for path in sorted(exports, key=lambda path: (not path.startswith("tune."), len(path), path)):
        if _is_own(exports[path]):
            homes.setdefault(exports[path], path)
    for path, value in sorted(exports.items()):
        if isinstance(value, ModuleType):
            yield f"{path} module"
        elif inspect.ismethod(value):
            yield f"{path} def{_signature_text(value)}"
        elif path.startswith("cloudpickle."):  # whose values follow Python's version
            yield f"{path} attribute"
        elif not _is_own(value):
            yield f"{path} {_describe_value(value)}"
        elif homes[value] != path:
            yield f"{path} is {homes[value]}"
        elif isinstance(value, type):
            yield from _describe_class(path, value, homes)
        else:
            yield f"{path} def{_signature_text(value)}"


def describe_pickled_names():
    """Lines of a module and the names in it by which pickles refer to its objects."""
    pairs = {tuple(name.split(":")) for name in PICKLED_INTERNALS}
    for value in filter(_is_own, _list_exports().values()):
        if "<" not in value.__qualname__:
            pairs.add((value.__module__.removeprefix("tunewright."), value.__qualname__))
    for module in sorted({module for module, _ in pairs}):
        yield f"tunewright.{module}: {' '.join(sorted(n for m, n in pairs if m == module))}"


def find_breaks(lines, root="tunewright"):
    """A message for each line that no longer holds. With the root "ray", under the alias."""
    if root == "ray":
        alias_ray()
    described = dict(line.split(" ", 1) for line in lines)
    for path in filter(_ALWAYS_RAISED.match, described):
        described[path] = described[path].replace("(*args, **kwargs)", "(?)")
    for path, description in described.items():
        try:
            reason = _find_break(root, path, description, described)
        except (ImportError, AttributeError) as error:
            reason = f"is gone ({error})"
        if reason:
            yield f"{root}.{path} {reason}"


def compare_signatures(old, new):
    """Why a call that fits `old` may fail with `new`, or mean something else. None if none can."""
    kinds = {each.kind for each in new.parameters.values()}
    positional = [each.name for each in new.parameters.values() if each.kind in _POSITIONAL]
    for index, before in enumerate(old.parameters.values()):
        after = new.parameters.get(before.name)
        if before.kind in _VARIADIC:
            if before.kind not in kinds:
                return f"no longer takes {before}"
        elif after is None:
            return f"no longer has the parameter {before.name}"
        elif before.kind in _POSITIONAL and positional[index : index + 1] != [before.name]:
            return f"no longer takes {before.name} in position {index + 1}"
        elif after.kind == Parameter.POSITIONAL_ONLY != before.kind:
            return f"no longer takes {before.name} by keyword"
        elif before.default not in (Parameter.empty, after.default):
            return f"has another default for {before.name}"
    for after in new.parameters.values():
        is_required = after.default is Parameter.empty and after.kind not in _VARIADIC
        if is_required and after.name not in old.parameters:
            return f"has the new required parameter {after.name}"
    return None


def parse_signature(text):
    """The signature that `text`, such as "(a, b=1)", spells, with its defaults as source text."""
    definition = ast.parse(f"def function{text}: pass")
    arguments = definition.body[0].args
    for defaults in (arguments.defaults, arguments.kw_defaults):
        defaults[:] = [each and ast.Constant(ast.unparse(each)) for each in defaults]
    namespace = {}
    exec(ast.unparse(definition), namespace)
    return inspect.signature(namespace["function"])


def _find_break(root, path, description, described):
    if description == "module":
        importlib.import_module(f"{root}.{path}")
        return None
    parent, _, name = path.rpartition(".")
    if described.get(parent, "").startswith("class"):
        owner = _resolve(root, parent)
        if description == "attribute":
            return None if name in _list_members(owner) else "is gone"
        return _compare(description, _describe_member(owner, name))
    value = _resolve(root, path)
    if description.startswith("is "):
        home = description.removeprefix("is ")
        if isinstance(value, type):
            return None if value is _resolve(root, home) else f"is no longer the class {home}"
        description = described[home]
    if description.startswith("class"):
        description, _, bases = description.partition(" < ")
        for base in bases.split():
            builtin = __builtins__.get(base)
            if not isinstance(value, type) or not issubclass(
                value, builtin or _resolve(root, base)
            ):
                return f"is no longer a subclass of {base}"
        kind = "class" if isinstance(value, type) else "def"
        return _compare(description, kind + _signature_text(value))
    if description.startswith("def"):
        return _compare(description, "def" + _signature_text(value))
    return None if description == "attribute" else _compare(description, _describe_value(value))


def _compare(old, new):
    if old == new or old.endswith("(?)"):
        return None
    old_kind, new_kind = (text.partition("(")[0] for text in (old, new))
    reason = "has changed"
    if old_kind == new_kind and not old.startswith("="):
        old_signature = parse_signature(old.removeprefix(old_kind))
        reason = compare_signatures(old_signature, parse_signature(new.removeprefix(new_kind)))
    return reason and f"{reason}: it was `{old}` and is `{new}`"


def _resolve(root, path):
    module, _, name = f"{root}.{path}".rpartition(".")
    return getattr(importlib.import_module(module), name)


def _is_own(value):
    is_definition = isinstance(value, type) or inspect.isfunction(value)
    return is_definition and value.__module__.startswith("tunewright.")


def _list_exports():
    """Every public module and every public name in one, by its path."""
    from tunewright.compat import table

    def names_of(row):
        for home, names in row.items():
            shown = [name.partition("=")[0] for name in names.split()]
            yield from list_names(home) if names == "*" else shown

    def list_names(path):
        if path in table.MODULES:
            return list(names_of(table.MODULES[path]))
        module = importlib.import_module(f"tunewright.{path}".rstrip("."))
        return [*_list_defined_names(module), *names_of(table.ADDED.get(path, {}))]

    files = [name for _, name, _ in pkgutil.walk_packages(tunewright.__path__, "tunewright.")]
    paths = [name.partition(".")[2] for name in files if not re.search(r"\.(_|compat\b)", name)]
    exports = {}
    for path in ["", *paths, *table.MODULES]:
        module = importlib.import_module(f"tunewright.{path}".rstrip("."))
        exports |= {
            f"{path}.{name}".lstrip("."): getattr(module, name) for name in list_names(path)
        }
        exports[path] = module
    del exports[""]
    return exports


def _list_defined_names(module):
    """Its `__all__`, or else what it defines rather than imports."""
    if "__all__" in vars(module):
        return [name for name in module.__all__ if not name.startswith("_")]
    names = []
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            names.append(node.name)
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            targets = getattr(node, "targets", None) or [node.target]
            names += [target.id for target in targets if isinstance(target, ast.Name)]
    return [name for name in names if not name.startswith("_")]


def _describe_class(path, cls, homes):
    public = [base for base in cls.__mro__[1:-1] if base in homes or base.__module__ == "builtins"]
    nearest = [base for base in public if not any(base in each.__mro__[1:] for each in public)]
    bases = " ".join(homes.get(base, base.__name__) for base in nearest)
    # An enum's signature is Python's own, and follows its version.
    signature = "(?)" if issubclass(cls, enum.Enum) else _signature_text(cls)
    yield f"{path} class{signature}" + (f" < {bases}" if bases else "")
    for name in sorted(_list_members(cls)):
        description = _describe_member(cls, name)
        inherited = [_describe_member(base, name) for base in public if name in _list_members(base)]
        if description not in inherited:
            yield f"{path}.{name} {description}"


@functools.cache
def _list_members(cls):
    names = set()
    for base in cls.__mro__:
        if base.__module__.startswith("tunewright."):
            names |= {*vars(base), *inspect.get_annotations(base), *_list_assigned(base)}
    return {name for name in names if not name.startswith("_") or _PROTOCOL.fullmatch(name)}


@functools.cache
def _list_assigned(cls):
    """The attributes of `self` that the class's own methods assign."""
    methods = [each for each in vars(cls).values() if inspect.isfunction(each)]
    # A dataclass's generated methods have no source.
    written = [each for each in methods if inspect.unwrap(each).__code__.co_filename[0] != "<"]
    return {
        node.attr
        for method in written
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(method))))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if getattr(node.value, "id", None) == "self"
    }


def _describe_member(cls, name):
    member = inspect.getattr_static(cls, name, _MISSING)
    if member is _MISSING and name not in _list_members(cls):
        raise AttributeError(f"{cls.__name__} has no member {name}")
    if isinstance(member, (staticmethod, classmethod)):
        kind = "static" if isinstance(member, staticmethod) else "classmethod"
        return kind + _signature_text(getattr(cls, name))
    if inspect.isfunction(member):
        return "def" + _signature_text(member.__get__(cls))
    return _describe_value(member) if name.isupper() else "attribute"


def _describe_value(value):
    is_plain = value is None or isinstance(value, (str, int, float))
    return f"= {_literal(value)}" if is_plain else "attribute"


def _literal(value):
    """Source text for a default or a constant, which is `...` for an object without any."""
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, str) and re.match(r"[/~].", value):
        return "..."  # a path on the recording machine
    text = repr(value)
    return "..." if "<" in text and not isinstance(value, str) else text


class _Source(str):
    __repr__ = str.__str__


def _signature_text(value):
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:  # a constructor that is built into Python
        return "(*args)"
    plain = [
        Parameter(each.name, each.kind)
        if each.default is Parameter.empty
        else Parameter(each.name, each.kind, default=_Source(_literal(each.default)))
        for each in parameters
    ]
    return str(inspect.Signature(plain))
