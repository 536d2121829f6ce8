"""A package's public surface as lines of facts. A wider one has every fact of a narrower one.

Run with the folder that holds `turnguard`, it prints them.
"""

import sys

import griffe
from griffe import ParameterKind as Kind

POSITIONAL = (Kind.positional_only, Kind.positional_or_keyword)
NAMED = (Kind.positional_or_keyword, Kind.keyword_only)
REQUIRES = " requires "
"""The one fact that breaks programs by being added."""


def surface(folder, package="turnguard"):
    root = griffe.load(package, search_paths=[folder], allow_inspection=False)
    public = [it for it in root.modules.values() if it.name[0] != "_"]
    reader = _Reader(root)
    return {
        fact
        for module in [root, *public]
        for name in module.exports
        for fact in reader.facts(f"{module.path}.{name}", module[name])
    }


def breaks(old, new):
    """The facts that were lost, and what is newly required of a thing that was there."""
    lost = [f"lost: {it}" for it in old - new if REQUIRES not in it]
    subjects = {it.split(" ")[0] for it in old}
    needed = [it for it in new - old if REQUIRES in it and it.split(" ")[0] in subjects]
    return sorted(lost + [f"new: {it}" for it in needed])


class _Reader:
    def __init__(self, root):
        self._root = root

    def facts(self, path, thing):
        yield f"{path} exists"
        if thing.is_class:
            yield from self._class(path, thing)
        elif thing.is_function:
            yield from self._function(path, thing)
        elif annotation := thing.annotation or (thing.parent.is_module and thing.value):
            yield from self._typed(path, annotation)

    def _class(self, path, cls):
        bases = {
            str(getattr(base, "canonical_path", base))
            for it in [cls, *cls.mro()]
            for base in it.bases
            if not self._own(base)
        }
        names = {it.rpartition(".")[2] for it in bases}
        if "TypedDict" in names:
            yield from self._keys(path, cls)
            return
        yield from (f"{path} is a {it}" for it in names - {"Generic"})
        if "NamedTuple" in names:
            yield from (f"{path}.{it} is at {at}" for at, it in enumerate(cls.attributes))
        # The methods of a framework's subclass are hooks, which only the framework calls.
        has_hooks = any(
            it.partition(".")[0] not in sys.stdlib_module_names for it in bases if "." in it
        )
        for name, member in cls.all_members.items():
            if _is_ours_to_call(member):
                continue
            if name == "__init__" or not (has_hooks or name[0] == "_"):
                yield from self.facts(f"{path}.{name}", member)

    def _keys(self, path, typed_dict):
        for cls in [typed_dict, *typed_dict.mro()]:
            is_total = str(cls.keywords.get("total")) != "False"
            for key, it in cls.attributes.items():
                yield f"{path} takes {key}"
                yield from self._typed(f"{path}[{key}]", it.annotation)
                wrapper = _name(it.annotation)
                if wrapper == "Required" or (is_total and wrapper != "NotRequired"):
                    yield f"{path}{REQUIRES}{key}"

    def _function(self, path, function):
        yield f"{path} is {'async' if 'async' in function.labels else 'sync'}"
        yield from (f"{path} is a {it}" for it in function.labels & {"classmethod", "staticmethod"})
        parameters = [it for it in function.parameters if it.name not in ("self", "cls")]
        for at, it in enumerate(parameters):
            if _name(it.annotation) == "Unpack":
                yield from self._keys(path, self._own(it.annotation.slice))
                continue
            if it.kind in POSITIONAL:
                yield f"{path}[{it.name}] is at {at}"
            if it.kind in NAMED:
                yield f"{path} takes {it.name}"
            if it.default is None:
                yield f"{path}{REQUIRES}{it.name}"
            yield from self._typed(f"{path}[{it.name}]", it.annotation)
        if function.name != "__init__":
            returned = list(self._typed(f"{path}()", function.returns))
            yield from returned
            if f"{path}() may be None" not in returned:
                yield f"{path}() is never None"

    def _typed(self, path, annotation):
        return (f"{path} may be {it}" for it in self._alternatives(annotation))

    def _alternatives(self, annotation):
        """`list[int | str]` gives `list[0: int]` and `list[0: str]`. Aliases are seen through."""
        name, own = _name(annotation), self._own(annotation)
        if isinstance(annotation, griffe.ExprBinOp):
            return [*self._alternatives(annotation.left), *self._alternatives(annotation.right)]
        if own and own.is_attribute:
            return self._alternatives(own.value)
        if isinstance(annotation, griffe.ExprCall):
            return [name] if name == "TypeVar" else []
        if isinstance(annotation, griffe.ExprSubscript):
            inside = getattr(annotation.slice, "elements", [annotation.slice])
        elif isinstance(annotation, griffe.ExprList):
            name, inside = "", annotation.elements
        else:
            return [name] if annotation and not name.startswith("_") else []
        if name in ("Literal", "Union", "Required", "NotRequired", "Final", "ClassVar"):
            return [it for part in inside for it in self._alternatives(part)]
        return [
            f"{name}[{at}: {it}]"
            for at, part in enumerate(inside)
            for it in self._alternatives(part)
        ]

    def _own(self, annotation):
        package, _, rest = getattr(annotation, "canonical_path", "").partition(".")
        return self._root[rest] if package == self._root.name else None


def _is_ours_to_call(member):
    return member.is_function and any("_native." in str(it.annotation) for it in member.parameters)


def _name(annotation):
    return getattr(annotation, "canonical_name", str(annotation))


if __name__ == "__main__":
    print(*sorted(surface(sys.argv[1])), sep="\n")
