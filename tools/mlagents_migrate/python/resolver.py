"""Works out which class of the library, or of the user's, a Python expression stands for."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import libcst as cst
from libcst import matchers
from libcst.helpers import get_full_name_for_node
from libcst.metadata import Assignment, ImportAssignment, MetadataWrapper, ParentNodeProvider, Scope, ScopeProvider

from mlagents_migrate.python.library import MEMBER_TYPES, UserClass, UserClasses

THIS_MODULE = "<this>"
Lineage = list[UserClass | str]


class Resolver:
    def __init__(self, wrapper: MetadataWrapper, classes: UserClasses) -> None:
        self._wrapper = wrapper
        self._classes = classes
        self._following: set[cst.CSTNode] = set()

    # Each costs a walk of the tree or two, and a file that only imports an old name needs neither.
    @cached_property
    def _scopes(self) -> Mapping[cst.CSTNode, Scope | None]:
        return self._wrapper.resolve(ScopeProvider)

    @cached_property
    def parents(self) -> Mapping[cst.CSTNode, cst.CSTNode]:
        return self._wrapper.resolve(ParentNodeProvider)

    def import_of(self, node: cst.CSTNode) -> cst.CSTNode | None:
        """The statement that imports the first name in `a.b.c`."""
        name = get_full_name_for_node(_leftmost(node)) or ""
        statements = [found.node for found in self.scope_of(node)[name] if isinstance(found, ImportAssignment)]
        return statements[0] if statements else None

    def scope_of(self, node: cst.CSTNode) -> Scope:
        scope = self._scopes.get(node)
        return scope if scope is not None else self.scope_of(self.parents[node])

    def enclosing[Node: cst.CSTNode](self, node: cst.CSTNode, kind: type[Node]) -> Node | None:
        above = self.parents.get(node)
        return above if above is None or isinstance(above, kind) else self.enclosing(above, kind)

    def imported_name(self, node: cst.CSTNode) -> str | None:
        """The full name of an imported object, or of a class defined here. None if it could be anything else."""
        if not matchers.matches(_leftmost(node), matchers.Name()):
            return None
        names = {
            found.name.lstrip(".") if found.source.name == "IMPORT" else f"{THIS_MODULE}.{found.name.split('.')[-1]}"
            for found in self.scope_of(node).get_qualified_names_for(node)
        }
        # An old and a new import, tried in turn, give the same class.
        return min(names) if len({str(self._classes.lineage(name)) for name in names}) == 1 else None

    def named(self, node: cst.CSTNode) -> Lineage:
        """The class or function that an expression names."""
        name = self.imported_name(node)
        return self._classes.lineage(name) if name else []

    def class_around(self, node: cst.CSTNode) -> Lineage:
        definition = self.enclosing(node, cst.ClassDef)
        return self._classes.lineage(f"{THIS_MODULE}.{definition.name.value}") if definition else []

    def type_of(self, node: cst.CSTNode) -> Lineage:
        """The class of an expression's value, if every assignment agrees. A class counts as one of its own."""
        if node in self._following:
            return []
        self._following.add(node)
        try:
            return self.named(node) or self._infer(node)
        finally:
            self._following.remove(node)

    def _infer(self, node: cst.CSTNode) -> Lineage:
        match node:
            case cst.Call(func=cst.Name(value="super")):
                return self.class_around(node)[1:]
            case cst.Call(func=function):
                return self.type_of(function)
            case cst.Name(value=name):
                targets = [found.node for found in self.scope_of(node)[name] if isinstance(found, Assignment)]
                return _agreed([self._type_bound_to(target) for target in targets if not self._is_cleared(target)])
            case cst.Attribute(value=owner, attr=cst.Name(value=name)):
                if targets := list(self._assignments_to_self(node)):
                    return _agreed([self._type_bound_to(target) for target in targets if not self._is_cleared(target)])
                known = (MEMBER_TYPES.get(f"{base}.{name}") for base in self.type_of(owner) if isinstance(base, str))
                return self._library(next(filter(None, known), None))
            case cst.Subscript(value=cst.Call() as call, slice=[cst.SubscriptElement(cst.Index(cst.Integer("1")))]):
                return self._second_result(call)
            case cst.Subscript(value=steps) if self.type_of(steps) == ["TerminalSteps"]:
                return ["TerminalStep"]
        return []

    def _is_cleared(self, target: cst.CSTNode) -> bool:
        statement = self.parents.get(self.parents[target])
        return isinstance(statement, cst.Assign) and matchers.matches(statement.value, matchers.Name("None"))

    def _type_bound_to(self, target: cst.CSTNode) -> Lineage:
        above = self.parents[target]
        statement = self.parents.get(above)
        match target, above, statement:
            case cst.Param(annotation=cst.Annotation(annotation=annotation)), _, _:
                return self.named(annotation)
            case cst.Param(name=cst.Name(value="self" | "cls")), _, _:
                return self.class_around(target)
            case _, cst.AnnAssign(annotation=annotation, value=value), _:
                return self.named(annotation.annotation) or (self.type_of(value) if value else [])
            case (_, cst.AssignTarget(), cst.Assign(value=value)) | (_, cst.AsName(), cst.WithItem(item=value)):
                return self.type_of(value)
            case _, cst.Element(), cst.Tuple(elements=[_, second]) as pair if second is above:
                assignment = self.parents[self.parents[pair]]
                return self._second_result(assignment.value) if isinstance(assignment, cst.Assign) else []
        return []

    def _second_result(self, call: cst.CSTNode) -> Lineage:
        match call:
            case cst.Call(func=cst.Attribute(value=env, attr=cst.Name(value="get_steps"))):
                return ["TerminalSteps"] if "BaseEnv" in self.type_of(env) else []
        return []

    def _assignments_to_self(self, attribute: cst.CSTNode) -> Iterator[cst.CSTNode]:
        name, definition = get_full_name_for_node(attribute), self.enclosing(attribute, cst.ClassDef)
        if definition is None or not name or name.rpartition(".")[0] != "self":
            return
        for method in definition.body.body:
            for parameter in method.params.params[:1] if isinstance(method, cst.FunctionDef) else ():
                for reference in self.references(parameter):
                    use = self.parents[reference]
                    is_target = isinstance(self.parents[use], cst.AssignTarget) or use is getattr(
                        self.parents[use], "target", None
                    )
                    if is_target and get_full_name_for_node(use) == name:
                        yield use

    def references(self, parameter: cst.Param) -> set[cst.CSTNode]:
        """Every other mention of a parameter's variable."""
        assignments = self.scope_of(parameter)[parameter.name.value]
        found: set[cst.CSTNode] = {access.node for each in assignments for access in each.references}
        return found | {each.node for each in assignments if isinstance(each, Assignment)} - {parameter}

    def _library(self, bare_name: str | None) -> Lineage:
        return self._classes.lineage(f"mlagents.{bare_name}") if bare_name else []


def _agreed(types: list[Lineage]) -> Lineage:
    return types[0] if types and all(other == types[0] for other in types) else []


def _leftmost(node: cst.CSTNode) -> cst.CSTNode:
    return _leftmost(node.value) if isinstance(node, cst.Attribute) else node
