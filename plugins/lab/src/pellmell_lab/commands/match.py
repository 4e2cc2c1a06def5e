"""`pellmell match`: link the detections in a file into tracks."""

import argparse
import json
from typing import Any

import pellmell as pm
from pellmell_lab.commands._shared import add_settings, add_table_options, axes, note, table_options
from pellmell_lab.data.matching import Linking, Matched, match
from pellmell_lab.outputs import check_output, picture_format
from pellmell_lab.settings import parse_settings


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a table with a row for each detection")
    add("--frame", metavar="COL", default="frame", help="the frame's number (default: frame)")
    add("--position", metavar="COL,COL", help="default: x,y, or with --mot the box's centre")
    add("--kind", metavar="COL", help="a class, as numbers or words; a track keeps to one")
    add("--id", metavar="COL", help="true identities, used only to score the result")
    add("--frame-step", metavar="N", type=float, help="default: the usual step in the file")
    add_settings(parser, "matcher.gate=1")
    add("--vary", metavar="KEY=A,B", action="append", default=[], help="compare these values")
    add("--mot", action="store_true", help="read a MOTChallenge file, such as det.txt or gt.txt")
    add("--out", metavar="FILE", help="write the rows as CSV, with a column `track`")
    add("--plot", metavar="FILE", help="draw the tracks, as .png, .svg or .pdf")
    add("--json", action="store_true", help="print the result as one JSON object")
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.out:
        check_output(arguments.out, arguments.file)
    if arguments.plot:
        from pellmell_lab.data.track_plot import plot_tracks

        picture_format(arguments.plot)
        check_output(arguments.plot, arguments.file, arguments.out)
    matched = match(
        arguments.file,
        arguments.frame,
        arguments.position,
        kind=arguments.kind,
        id=arguments.id,
        matcher=_matcher(arguments.set),
        vary=axes(arguments.vary),
        frame_step=arguments.frame_step,
        mot=arguments.mot,
        **table_options(arguments),
    )
    if arguments.out:
        matched.write(arguments.out)
    if arguments.plot:
        plot_tracks(matched, arguments.plot)
    summary = _summary(matched)
    print(json.dumps(summary) if arguments.json else _describe(matched, summary))
    if 2 * matched.gaps >= summary["frames"] > 1:
        note("Most frames are followed by a gap. If they are not, give --frame-step.")
    if arguments.out:
        whose = ", from the first variant" if len(matched.variants) > 1 else ""
        note(f"Wrote {arguments.out}, with the column {matched.column!r}{whose}.")


def _matcher(settings: list[str]) -> Any:
    layer = parse_settings(settings)
    if others := set(layer) - {"matcher"}:
        raise pm.PellmellError(
            f"unknown key {min(others)!r}: match takes settings such as matcher.gate=1"
        )
    return layer.get("matcher", {})


def _summary(matched: Matched) -> dict[str, Any]:
    variants = [_measures(variant) for variant in matched.variants]
    return {
        "detections": len(matched.tracks),
        "frames": len(matched.detections.frames),
        "frame_step": matched.frame_step,
        "gaps": matched.gaps,
        "chosen_gate": matched.chosen_gate,
        **variants[0],
        "variants": variants,
    }


def _measures(variant: Linking) -> dict[str, Any]:
    measures = {"matcher": variant.matcher, "tracks": int(variant.tracks.max())}
    if score := variant.score:
        measures |= score._asdict() | {"wrong_share": score.wrong_share, "recall": score.recall}
    return measures


def _describe(matched: Matched, summary: dict[str, Any]) -> str:
    lines = [
        "{detections:,} detections in {frames:,} frames; frame step {frame_step:g}; "
        "gaps {gaps:,}".format_map(summary)
    ]
    if gate := matched.chosen_gate:
        lines.append(f"Gate {gate:g}, chosen from the data. Change it with --set matcher.gate=...")
    labels = [_label(variant) for variant in matched.variants]
    for label, measures in zip(labels, summary["variants"], strict=True):
        line = f"{label:<{max(map(len, labels))}}  {measures['tracks']:>7,} tracks"
        if "recall" in measures:
            line += (
                "  wrong pairs {wrong_share:.2%} ({wrong:,} of {pairs:,})"
                "  recall {recall:.2%}".format_map(measures)
            )
        lines.append(line)
    return "\n".join(lines)


def _label(variant: Linking) -> str:
    keys = dict.fromkeys(["gate", *(key.removeprefix("matcher.") for key in variant.varied)])
    shown = [key for key in keys if key != "name" and key in variant.matcher]
    return " ".join([variant.matcher["name"], *(f"{key}={variant.matcher[key]}" for key in shown)])
