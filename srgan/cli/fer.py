"""Classify facial expressions, train a classifier, and measure whether enhancement helps."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from srgan.cli import common, synth, train

if TYPE_CHECKING:
    from srgan.fer.bridge import Bridge

_SETTINGS = ("labels", "size", "channels", "mean", "std")


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    predict = actions.add_parser(
        "predict", help="write a row for every face, also in FER2013 CSV files"
    )
    common.add_footage(predict, "the expressions")
    text = "for video: also write a timeline of each recording"
    predict.add_argument("--report", type=Path, metavar="DIR", help=text)
    common.add_output(predict, "the table", metavar="FILE.csv")
    _add_bridge_arguments(predict)
    predict.set_defaults(run=_predict)

    compare = actions.add_parser("compare", help="degrade labelled faces, and classify each way")
    add = compare.add_argument
    text = "a FER2013 CSV file, CK+, JAFFE, RaFD, or a folder for each class"
    add("inputs", type=Path, nargs="+", help=text)
    common.add_output(compare, common.REPORT_FOLDER)
    common.add_conditions(compare, "those eight, and untouched")
    add("--split", help="train, val, test, private_test or all (default: test, if the set has it)")
    add("--votes", type=Path, metavar="CSV", help="fer2013new.csv: take the labels of FER+")
    add("--rival", metavar="FILE", help="another classifier of ours, for the bicubic input")
    _add_bridge_arguments(compare)
    compare.set_defaults(run=_compare)

    training = actions.add_parser("train", help="train a classifier, such as with -opt fer_cpu")
    train.add_arguments(training)
    training.set_defaults(run=_train)
    synth.add_actions(actions)


def _add_bridge_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--faces", action="store_true", help="the images are photos: find the faces in them")
    in_video = f"in video, {common.VIDEO_MODEL} on noisy faces"
    defaults = f"face-x2-fer for the bundled classifier, else face-x2; {in_video}"
    add("--model", help=f"{common.MODELS}; or none (default: {defaults})")
    add(
        "--classifier",
        default="fer-small",
        help="a file or run folder of ours, FILE.onnx, or FILE.py:NAME (default: %(default)s)",
    )
    common.add_device(parser)
    add = parser.add_argument_group("for an ONNX or Python classifier").add_argument
    add("--labels", nargs="+", help="its classes, in the order of its outputs")
    add("--size", type=int, help="the side of its input, if the model does not state it")
    add("--channels", type=int, choices=[1, 3], help="likewise")
    add("--mean", type=float, nargs="+", help="taken from pixels in [0, 1]")
    add("--std", type=float, nargs="+", help="which are then divided by this")


def _bridge(arguments: Namespace) -> "Bridge":
    from srgan.errors import SrganError
    from srgan.fer.bridge import Bridge, default_model_for
    from srgan.process.devices import pick_device

    settings = {key: value for key in _SETTINGS if (value := getattr(arguments, key)) is not None}
    model = arguments.model or default_model_for(arguments.classifier)
    upscaler = common.load_upscaler(model, device=arguments.device)
    bridge = Bridge(upscaler, arguments.classifier, **settings)
    if not bridge.labels:
        raise SrganError(f"{arguments.classifier}: give its --labels, in the order of its outputs.")
    return bridge.to(pick_device(arguments.device))


def _predict(arguments: Namespace) -> int:
    from srgan.fer.predict import predict
    from srgan.fer.sets import is_table

    tables = [path for path in map(Path, arguments.inputs) if is_table(path)]
    footage, output = common.footage_of(arguments, "fer predict", tables), arguments.output
    stream = partial(common.face_stream, arguments.model, device=arguments.device)
    predict(_bridge(arguments), stream, footage, tables, output, arguments.faces, arguments.report)
    return common.print_counts(footage.counts, output)


def _compare(arguments: Namespace) -> None:
    from srgan.classifiers.files import load_classifier
    from srgan.fer.compare import compare

    report = compare(
        _bridge(arguments),
        arguments.inputs,
        arguments.output,
        common.outputs_of(arguments, "fer compare", arguments.inputs),
        arguments.condition,
        arguments.split,
        load_classifier(arguments.rival) if arguments.rival else None,
        arguments.votes,
        arguments.faces,
    )
    common.print_report(report, arguments.output)


def _train(arguments: Namespace) -> None:
    from srgan.fer.options import load_options
    from srgan.fer.training import held_out_rows, train
    from srgan.process.ranks import launched_as

    options = load_options(arguments.opt, arguments.force_yml, arguments.debug)
    best = train(options, arguments.auto_resume, arguments.default_root, arguments.overwrite)
    if launched_as()[0] == 0:
        print(f"The classifier that validated best is {best}")
        if rows := held_out_rows(options, best):
            unseen = [row for row in rows if not row["duplicate_of"]]
            print(
                f"Test accuracy, in percent: {_accuracy(rows)} on {len(rows)} faces;"
                f" {_accuracy(unseen)} without the {len(rows) - len(unseen)} duplicates of"
                " training faces."
            )


def _accuracy(rows: list[dict[str, Any]]) -> str:
    return f"{100 * sum(row['correct'] for row in rows) / len(rows):.1f}" if rows else "none"
