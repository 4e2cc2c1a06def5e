"""`pellmell match`: link the detections in a file into tracks."""

import argparse
import json
from typing import Any

import pellmell as pm
from pellmell_lab.commands._shared import add_settings, add_table_options, axes, note, table_options
from pellmell_lab.data.matching import Linking, Matched, match
from pellmell_lab.outputs import check_output, picture_format
from pellmell_lab.settings import parse_settings

_PASSED_ON = ("box", "time", "kind", "confidence", "id", "truth", "within", "frame_step", "mot")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a table with a row for each detection")
    add("--frame", metavar="COL", help="the frame's number (default: frame)")
    add("--time", metavar="COL", help="when a frame was seen, if frames come unevenly")
    add("--position", metavar="COL,COL", help="one to three coordinates (default: x,y)")
    add("--box", metavar="L,T,W,H", help="the columns of a box's left, top, width and height")
    add("--kind", metavar="COL", help="a class, as numbers or words; a track keeps to one")
    add("--confidence", metavar="COL", help="the detector's score for each row")
    add("--id", metavar="COL", help="true identities, used only to score the result")
    add("--truth", "--gt", metavar="FILE", help="a ground truth to score against, laid out alike")
    add("--within", metavar="D", type=float, help="how near a point must be to its ground truth")
    add("--frame-step", metavar="N", type=float, help="default: the usual step in the file")
    add_settings(parser, "matcher.gate=1")
    add("--vary", metavar="KEY=A,B", action="append", default=[], help="compare these values")
    add("--mot", action="store_true", help="read a MOTChallenge file, such as det.txt or gt.txt")
    add("--out", metavar="FILE", help="CSV with a column `track`; with --mot, *.txt is MOT")
    add("--plot", metavar="FILE", help="draw the tracks, as .png, .svg or .pdf")
    add("--json", action="store_true", help="print the result as one JSON object")
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.out:
        check_output(arguments.out, arguments.file, arguments.truth)
    if arguments.plot:
        from pellmell_lab.data.track_plot import plot_tracks

        picture_format(arguments.plot)
        check_output(arguments.plot, arguments.file, arguments.truth, arguments.out)
    matched = match(
        arguments.file,
        arguments.frame,
        arguments.position,
        **{name: getattr(arguments, name) for name in _PASSED_ON},
        matcher=_matcher(arguments.set),
        vary=axes(arguments.vary),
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
        mot = matched.writes_mot(arguments.out)
        how = "in MOTChallenge's format" if mot else f"with the column {matched.column!r}"
        note(f"Wrote {arguments.out}, {how}{whose}.")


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
        "detections": len(matched.detections.order),
        "ignored": len(matched.tracks) - len(matched.detections.order),
        "frames": len(matched.detections.frames),
        "frame_step": matched.frame_step,
        "gaps": matched.gaps,
        "chosen_gate": matched.chosen_gate,
        **variants[0],
        "variants": variants,
    }


def _measures(variant: Linking) -> dict[str, Any]:
    measures = {"matcher": variant.matcher, "tracks": int(variant.tracks.max(initial=0))}
    if score := variant.score:
        recall = score.recall if score.true_pairs else None
        measures |= score._asdict() | {"wrong_share": score.wrong_share, "recall": recall}
    return measures


def _describe(matched: Matched, summary: dict[str, Any]) -> str:
    lines = [
        "{detections:,} detections in {frames:,} frames; frame step {frame_step:g}; "
        "gaps {gaps:,}".format_map(summary)
    ]
    if ignored := summary["ignored"]:
        lines.append(f"{ignored:,} rows are ignored, as they are marked 0 or are not of class 1.")
    if gate := matched.chosen_gate:
        lines.append(f"Gate {gate:g}, chosen from the data. Change it with --set matcher.gate=...")
    labels = [_label(variant) for variant in matched.variants]
    for label, measures in zip(labels, summary["variants"], strict=True):
        line = f"{label:<{max(map(len, labels))}}  {measures['tracks']:>7,} tracks"
        if "recall" in measures:
            line += (
                "  IDF1 {idf1:.1%}  switches {switches:,}"
                "  wrong pairs {wrong_share:.2%} ({wrong:,} of {pairs:,})".format_map(measures)
            )
        if measures.get("recall") is not None:
            line += f"  recall {measures['recall']:.2%}"
        lines.append(line)
    return "\n".join(lines)


def _label(variant: Linking) -> str:
    keys = dict.fromkeys(["gate", *(key.removeprefix("matcher.") for key in variant.varied)])
    shown = [key for key in keys if key != "name" and key in variant.matcher]
    return " ".join([variant.matcher["name"], *(f"{key}={variant.matcher[key]}" for key in shown)])
