from functools import wraps

import pytest

from tf_trainers.hooks import hook, is_replaced


class Saver:
    @hook
    def save(self):
        return "saved"

    @classmethod
    @hook
    def create(cls):
        return "created"


class Heir(Saver):
    pass


def test_inherited_methods_are_the_built_in_ones():
    heir = Heir()
    assert (heir.save(), heir.create()) == ("saved", "created")
    assert not is_replaced(heir.save)
    assert not is_replaced(heir.create)


@pytest.mark.parametrize("name", ["save", "create"])
@pytest.mark.parametrize("place", ["base", "subclass", "instance"])
def test_a_wrapper_counts_as_a_replacement_wherever_it_is_put(monkeypatch, name, place):
    heir = Heir()
    original = getattr(Saver, name)
    owner = {"base": Saver, "subclass": Heir, "instance": heir}[place]
    monkeypatch.setattr(owner, name, wraps(original)(lambda *arguments: original(*arguments)))
    assert is_replaced(getattr(heir, name))
