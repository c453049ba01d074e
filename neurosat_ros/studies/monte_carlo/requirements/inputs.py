"""The part of a verification's page that lists all that was flown, and all that was not."""

from collections.abc import Sequence
from html import escape

from neurosat_ros.spec.base import Block
from neurosat_ros.spec.idealised import NEVER_MODELLED, taken_as_ideal
from neurosat_ros.spec.listing import listed
from neurosat_ros.spec.scenario import Disturbance, Fault, Scenario, Setpoint
from neurosat_ros.spec.shown import Shown
from neurosat_ros.studies.monte_carlo.html import heading, paragraph, table
from neurosat_ros.studies.monte_carlo.requirements.dispersion import spread_in_words
from neurosat_ros.studies.monte_carlo.requirements.instants import instants_per_period
from neurosat_ros.studies.monte_carlo.requirements.study import VerificationJob

MOST_ENTRIES = 200  # of a timeline's setpoints, disturbances or faults; a profile may have thousands
_LISTED_APART = ("satellite", "true_satellite", "setpoints", "disturbances", "faults", "requirements", "dispersions")


def ideal_section(scenario: Scenario) -> list[str]:
    items = "".join(f"<li>{escape(item[0].upper() + item[1:])}</li>" for item in taken_as_ideal(scenario))
    return [
        heading("Taken as ideal or absent"),
        paragraph("The files are silent on these, so the real satellite may do worse than the verdicts say:"),
        f"<ul>{items or '<li>Nothing that a file can state</li>'}</ul>",
        paragraph(f"The simulator never models {NEVER_MODELLED}."),
    ]


def _study_rows(job: VerificationJob, episodes: int) -> list[list[str]]:
    study, provenance = job.study, job.study.provenance
    examined = instants_per_period(study.scenario) if provenance else 1
    rows = [
        ["version", f"neurosat_ros {provenance.release if provenance else 'before 0.3.0'}"],
        ["date", str(provenance.date) if provenance else "not recorded"],
        ["episodes", f"{episodes:,} for each controller, the same ones, from seed {study.seed}"],
        ["control", f"{1 / study.scenario.period:.3g} Hz, in {study.mode} mode, with the limits and the fallback"],
        ["motion examined", "once a period" if examined == 1 else f"{examined} times a period"],
        ["dispersed", spread_in_words(study.as_flown)],
    ]
    for label, digest in study.controllers.items():
        model = job.software[label].controller
        made = f" of {model.method}, from: {model.command}" if model.digest == digest else ""
        program = f"; program {provenance.programs[label]}" if provenance else ""
        rows.append([f"controller {label}", f"model {digest}{made}{program}"])
    return rows


def _side_by_side(name: str, blocks: Sequence[Block], titles: Sequence[str], shown: Shown) -> str:
    columns = [listed(block, shown) for block in blocks]
    keys = dict.fromkeys(key for column in columns for key in column)
    rows = [[key, *(column.get(key, "-") for column in columns)] for key in keys]
    return table([name, *titles], rows, texts=len(blocks) + 1)


def _satellite_tables(scenario: Scenario, shown: Shown) -> list[str]:
    told, truth = scenario.satellite, scenario.truth
    crafts = {"value": told} if told == truth else {"as the controller is told": told, "as simulated": truth}
    lists = [key for key, value in truth if isinstance(value, tuple) and value and isinstance(value[0], Block)]
    lists = [key for key in lists if getattr(told, key) == getattr(truth, key) and key != "mass_points"]
    rest = [craft.model_copy(update=dict.fromkeys(lists, ())) for craft in crafts.values()]
    tables = [_side_by_side("satellite and sensors", rest, list(crafts), shown)]
    for key in lists:
        blocks = getattr(truth, key)
        tables.append(_side_by_side(key, blocks, [str(number) for number in range(len(blocks))], shown))
    return tables


def _timeline(scenario: Scenario, shown: Shown) -> list[str]:
    kinds: dict[str, Sequence[Setpoint | Disturbance | Fault]] = {
        "setpoint": scenario.schedule,
        "disturbance": scenario.disturbances,
        "fault": scenario.faults,
    }
    entries = [(entry.time, kind, entry) for kind, own in kinds.items() for entry in own[:MOST_ENTRIES]]
    rows = []
    for time, kind, entry in sorted(entries, key=lambda each: each[0]):
        keys = "; ".join(f"{key} {text}" for key, text in listed(entry, shown).items() if key != "time")
        rows.append([f"{time:g} s", kind, keys or ("rest" if kind == "setpoint" else "none")])
    cut = [kind for kind, own in kinds.items() if len(own) > MOST_ENTRIES]
    notes = [paragraph(f"Only the first {MOST_ENTRIES} {kind}s are listed; study.yaml has all.") for kind in cut]
    return [table(["time", "what", "is"], rows, texts=3), *notes]


def inputs_section(job: VerificationJob, episodes: int, shown: Shown) -> list[str]:
    scenario = job.study.scenario
    emptied = {key: type(scenario).model_fields[key].default for key in _LISTED_APART if key != "satellite"}
    own = listed(scenario.model_copy(update=emptied), shown)
    rows = [[key, text] for key, text in own.items() if not key.startswith("satellite")]
    return [
        heading("What was flown"),
        table(["study", ""], _study_rows(job, episodes), texts=2),
        paragraph("These are the files' keys. One that is not listed has its default."),
        table(["scenario", ""], rows, texts=2),
        *_timeline(scenario, shown),
        *_satellite_tables(scenario, shown),
    ]
