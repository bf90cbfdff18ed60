"""The `*_pb2` modules. They are built from a table, since generated code would pin a protobuf version."""

import sys
from operator import attrgetter
from types import ModuleType
from typing import Any

from google.protobuf import descriptor_pb2
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

from mlagents_envs.communicator_objects.table import ENUMS, MESSAGES
from tf_trainers.unity.schema import build_messages, describe_messages

_DEPRECATED = "_deprecated"
_FIELDS = {name: fields for messages in MESSAGES.values() for name, fields in messages.items()}


def _description() -> descriptor_pb2.FileDescriptorProto:
    """Adds what the table's form cannot say: nesting, maps, enums and the one `oneof`."""
    flat = describe_messages(_FIELDS)
    file = descriptor_pb2.FileDescriptorProto(name=flat.name, syntax=flat.syntax)
    outer: dict[str, descriptor_pb2.DescriptorProto] = {}
    for message in flat.message_type:
        parent, _, message.name = message.name.rpartition(".")
        if parent:
            message.options.map_entry = message.name.endswith("Entry")
            outer[parent].nested_type.append(message)
        else:
            file.message_type.append(message)
            outer[message.name] = file.message_type[-1]
    observation = outer["ObservationProto"]
    observation.oneof_decl.add(name="observation_data")
    for field in observation.field:
        if field.name in ("compressed_data", "float_data"):
            field.oneof_index = 0
    for enums in ENUMS.values():
        for name, values in enums.items():
            file.enum_type.add(name=name, value=[{"name": value, "number": n} for n, value in enumerate(values)])
    return file


def _accept_plain_names(message: Any) -> None:
    """Release 0.23 added `_deprecated` to some fields' names. Both spellings work."""
    fields = message.DESCRIPTOR.fields_by_name
    renamed = {name.removesuffix(_DEPRECATED): name for name in fields if name.endswith(_DEPRECATED)}
    if not renamed:
        return
    build, write = message.__init__, message.__setattr__
    message.__init__ = lambda self, **given: build(self, **{renamed.get(key, key): given[key] for key in given})
    message.__setattr__ = lambda self, key, value: write(self, renamed.get(key, key), value)
    for plain, name in renamed.items():
        setattr(message, plain, property(attrgetter(name)))


def _module(stem: str) -> Any:
    name = f"{__name__}.{stem}_pb2"
    globals()[f"{stem}_pb2"] = module = sys.modules.setdefault(name, ModuleType(name))
    return module


def _build() -> None:
    classes = build_messages(_FIELDS, _description())
    file = classes["HeaderProto"].DESCRIPTOR.file
    for stem, messages in MESSAGES.items():
        for name in messages:
            parent, _, own = name.rpartition(".")
            classes[name].__module__, classes[name].__qualname__ = _module(stem).__name__, name  # For pickle.
            setattr(classes[parent] if parent else _module(stem), own, classes[name])
            _accept_plain_names(classes[name])
    for stem, enums in ENUMS.items():
        for name in enums:
            enum = EnumTypeWrapper(file.enum_types_by_name[name])
            vars(_module(stem)).update({name: enum, **dict(enum.items())})


_build()
