"""Choose among the images of one exam: each picture counts once, in its best form."""

from collections.abc import Sequence

from .mammogram import ImageInfo


def redundant(infos: Sequence[ImageInfo], prefer_raw: bool) -> dict[int, str]:
    """The indices of the images that another stands for, with the reasons."""
    reasons: dict[int, str] = {}
    for rule in (_twins(infos, prefer_raw), _undisplaced(infos)):
        reasons = rule | reasons
    return reasons


def _twins(infos: Sequence[ImageInfo], prefer_raw: bool) -> dict[int, str]:
    """Raw, processed and synthetic images of one exposure, known by a reference or by side and view."""
    ranks = [{"raw": -1 if prefer_raw else 2, "synthetic": 1}.get(info.kind, 0) for info in infos]
    best: dict[object, int] = {}
    for index in sorted(range(len(infos)), key=lambda index: (ranks[index], infos[index].path)):
        for key in _exposure_keys(infos[index]):
            best.setdefault(key, index)
    reasons = {}
    for index, info in enumerate(infos):
        better = [best[key] for key in _exposure_keys(info) if ranks[best[key]] < ranks[index]]
        if better:
            kind = info.kind if info.kind in ("raw", "synthetic") else "processed"
            reasons[index] = (
                f"is the {kind} twin of {infos[min(better, key=ranks.__getitem__)].path}, which is preferred"
            )
    return reasons


def _exposure_keys(info: ImageInfo) -> list[object]:
    keys: list[object] = [(info.laterality, uid) for uid in (info.sop_instance_uid, *info.source_instance_uids) if uid]
    if info.laterality and info.view:
        keys.append((info.laterality, info.view, info.implant_displaced))
    return keys


def _undisplaced(infos: Sequence[ImageInfo]) -> dict[int, str]:
    sides = {info.laterality for info in infos if info.implant_displaced} - {None}
    return {
        index: "shows an implant; this breast's implant-displaced views are used instead"
        for index, info in enumerate(infos)
        if info.laterality in sides and not info.implant_displaced
    }
