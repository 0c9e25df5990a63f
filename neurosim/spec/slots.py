"""Specs in which `kind` picks a plugin, whose settings stand beside the spec's own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from neurosim.errors import InputError, SettingError, suggest
from neurosim.extending.hooks import registry
from neurosim.extending.kinds import Plugin
from neurosim.spec.fields import Spec, refuse_unknown


class Slot(Spec):
    """Has a field `plugin`, filled from `kind` and the keys that are not the slot's own."""

    base: ClassVar[type[Plugin]]
    # Kinds that the core handles by itself.
    own_kinds: ClassVar[tuple[str, ...]] = ()
    # Keys that pick a kind where none is named.
    implied: ClassVar[Mapping[str, str]] = {}

    kind: str | None = None

    @classmethod
    def arrange(cls, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        own = [name for name in cls.setting_names() if name != "plugin"]
        kind = settings.get("kind") or next(
            (kind for key, kind in cls.implied.items() if key in settings), None
        )
        if kind is None or kind in cls.own_kinds:
            if cls.model_fields["plugin"].is_required():
                kinds = suggest("", [plugin.kind for plugin in registry().kinds(cls.base)])
                raise InputError(f'the "kind" of {cls.base.category} is missing.{kinds}')
            refuse_unknown(settings, [*own, *cls.implied])
            return settings
        try:
            plugin = registry().find(cls.base, str(kind), cls.own_kinds)
        except InputError as error:
            raise SettingError("kind", error.message) from None
        refuse_unknown(settings, own + plugin.setting_names())
        chosen = plugin.model_validate({k: v for k, v in settings.items() if k not in own})
        return {k: v for k, v in settings.items() if k in own} | {"kind": kind, "plugin": chosen}
