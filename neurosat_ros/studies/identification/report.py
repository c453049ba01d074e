"""An identification in words, as a satellite file, and as a picture."""

import re
import textwrap

import numpy as np
from matplotlib.figure import Figure

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.shown import USUAL, Shown
from neurosat_ros.spec.yaml_file import to_yaml
from neurosat_ros.studies.identification.fit import HeldOut, Identification
from neurosat_ros.studies.identification.parameters import ENTRIES
from neurosat_ros.telemetry.measured_plot import close_gaps
from neurosat_ros.telemetry.plots import AXIS_COLOURS, add_legend, new_figure

HEADING = "# Fitted by `neurosat identify`."
BALANCE_MASS = 0.1  # kg, unless the user names another
_UNITS = {"gain": "", "coulomb_friction": "N m", "viscous_friction": "N m s", "delay": "s", "lag": "s"}


def _has_inertia(found: Identification) -> bool:
    return any(name.startswith("inertia") for name in found.determined)


def _verdict(found: Identification) -> str:
    if found.misfit:
        return found.misfit
    if "inertia.axis" in found.determined:
        return "The data determine the inertia about the table's axis."
    if found.enough:
        return "The data determine the inertia tensor."
    if _has_inertia(found):
        return "The data are not enough for the whole inertia tensor: turn the satellite about each axis in turn."
    return "The data are not enough to determine the inertia tensor, or any part of it."


def _inertia(found: Identification) -> list[str]:
    craft = found.satellite
    assert craft.uncertainty and craft.uncertainty.inertia
    inertia, rotor = np.array(craft.inertia), craft.wheels[0].inertia
    scale = f"  The scale is the nominal rotors' ({rotor:.4g} kg m^2): only the ratio can be measured."
    if "inertia.axis" in found.determined:
        axis, place = craft.free_axes[:, 0], np.abs(craft.free_axes).argmax()
        old, new = (axis @ np.array(each.inertia) @ axis for each in (found.nominal, craft))
        sd = new * (craft.uncertainty.inertia[place][place] or 0) / inertia[place, place]
        return [f"  {new:.4g} +- {sd:.2g} kg m^2 (nominal {old:.4g}; over rotor {new / rotor:.1f})", scale]
    lines = [f"  {'kg m^2':8}{'nominal':>11}{'fitted':>12}{'+-':>10}{'over rotor':>12}"]
    for name, (row, column) in ENTRIES.items():
        sd, value = craft.uncertainty.inertia[row][column], inertia[row, column]
        fitted = "  not determined" if sd is None else f"{value:12.4g}{sd:10.2g}{value / rotor:12.1f}"
        lines.append(f"  {name:8}{found.nominal.inertia[row][column]:11.4g}{fitted}")
    if found.enough:
        moments = np.linalg.eigvalsh(inertia)
        lines.append(
            f"  Principal moments: {', '.join(f'{moment:.4g}' for moment in moments)} kg m^2; "
            f"over rotor: {', '.join(f'{moment / rotor:.1f}' for moment in moments)}"
        )
    return [*lines, scale]


def _wheel(found: Identification, n: int, shown: Shown) -> list[str]:
    craft, parts = found.satellite, []
    assert craft.uncertainty
    wheel, sd = craft.wheels[n], craft.uncertainty.wheels[n]
    if sd.axis is not None:
        tilt = np.degrees(np.arccos(np.clip(np.dot(wheel.axis, found.nominal.wheels[n].axis), -1, 1)))
        moved = f"[{', '.join(f'{part:.3f}' for part in wheel.axis)}], {tilt:.1f} deg from nominal"
        parts.append(f"axis {moved if tilt > 0.01 else 'as nominal'} +- {np.degrees(sd.axis):.1f} deg")
    for key, unit in _UNITS.items():
        if getattr(sd, key) is not None:
            parts.append(f"{key} {getattr(wheel, key):.3g} +- {getattr(sd, key):.1g} {unit}".strip())
    if f"wheels[{n}].speed_noise" in found.determined:
        parts.append(f"speed_noise {wheel.speed_noise * shown.speed.size:.2g} {shown.speed.name}")
    return [f"{craft.joint_names[n]}:", *(f"  {part}" for part in parts)] if parts else []


def _gyro(found: Identification, shown: Shown) -> list[str]:
    gyro, lines, (unit, size) = found.satellite.gyro, [], shown.rate
    if "gyro.noise" in found.determined:
        density = f"noise_density {gyro.noise_density * size:.2g} {shown.angle.name}/sqrt(s)"
        lines.append(f"  {density}" if gyro.noise_density else f"  noise {gyro.noise * size:.2g} {unit}")
    if "gyro.bias" in found.determined:
        lines.append(f"  bias [{', '.join(f'{part * size:.2g}' for part in gyro.bias)}] {unit}")
    if "gyro.delay" in found.determined:
        lines.append(f"  delay {gyro.delay * 1e3:.3g} ms" + ", beyond its filter's lag" * bool(gyro.lag))
    return ["gyro:", *lines] if lines else []


def _modes(found: Identification) -> list[str]:
    craft, lines = found.satellite, []
    for n, (mode, coupling) in enumerate(zip(craft.modes, craft.mode_couplings.T, strict=True)):
        if f"modes[{n}]" in found.determined:
            share = np.linalg.solve(np.array(craft.inertia), coupling) @ coupling
            axis = ", ".join(f"{part + 0:.2f}" for part in np.round(coupling / np.linalg.norm(coupling), 2))
            lines.append(
                f"  {mode.frequency:.3g} Hz, damping {mode.damping:.1%}, {share:.1%} of the inertia about [{axis}]"
            )
    return ["modes, with the hub held:", *lines] if lines else []


def _bearing(found: Identification, balance_mass: float) -> list[str]:
    craft, lines = found.satellite, []
    assert craft.uncertainty
    if not craft.bearing:
        return []
    known = [
        each
        for each in zip("xyz", craft.bearing.offset, craft.uncertainty.offset or (), strict=False)
        if each[2] is not None
    ]
    if known:
        parts = (f"{name} {offset * 1e3:.4g} +- {(sd or 0) * 1e3:.1g}" for name, offset, sd in known)
        moves = (f"{-offset * craft.mass / balance_mass * 1e3:+.3g} mm along {name}" for name, offset, _ in known)
        lines += [
            f"  offset of the centre of mass (mm): {', '.join(parts)}",
            f"  To balance it, move a mass of {balance_mass * 1e3:g} g by {', '.join(moves)}.",
            "  Leave the centre a little below the pivot, or the platform will topple.",
        ]
    if craft.uncertainty.drag is not None:
        lines.append(f"  drag {craft.bearing.drag:.3g} +- {craft.uncertainty.drag:.1g} N m s")
    return ["bearing:", *lines] if lines else []


def _undetermined(found: Identification) -> list[str]:
    """What no wheel has determined is named once."""
    count, names = len(found.nominal.wheels), found.undetermined
    general = [re.sub(r"\[\d+\]", "", name) for name in names]
    short = [common if general.count(common) == count else name for name, common in zip(names, general, strict=True)]
    return [f"Not determined, and left nominal: {', '.join(dict.fromkeys(short))}."] if names else []


def _tried(test: HeldOut, shown: Shown) -> str:
    unit, size = shown.rate
    return (
        f"rms error over {test.horizon:.2g} s: {test.error * size:.3g} {unit} fitted, "
        f"{test.nominal_error * size:.3g} nominal, {test.no_change_error * size:.3g} assuming no change"
    )


def describe(found: Identification, balance_mass: float = BALANCE_MASS, shown: Shown = USUAL) -> list[str]:
    lines = [_verdict(found)]
    if found.misfit:
        return [*lines, *found.notes]
    if _has_inertia(found):
        lines += _inertia(found)
    lines += [line for n in range(len(found.nominal.wheels)) for line in _wheel(found, n, shown)]
    lines += [*_modes(found), *_gyro(found, shown), *_bearing(found, balance_mass), *_undetermined(found), *found.notes]
    if test := found.held_out:
        where = "the test data" if test.separate else "the pieces that a second fit left out"
        if gaps := test.prediction.windows.bridged.sum():
            lines.append(f"The prediction crosses {gaps:.3g} s of gaps in the test data, which add to its error.")
        return [*lines, f"Rates predicted from wheel speeds on {where}:", f"  {_tried(test, shown)}"]
    return [*lines, "There is too little to try the fit on."]


def satellite_file(found: Identification) -> str:
    comments = [_verdict(found), *_undetermined(found), *found.notes]
    remarks = "".join(f"# {line}\n" for comment in comments for line in textwrap.wrap(comment, 116))
    return f"{HEADING} SI units; `uncertainty` holds standard deviations.\n{remarks}{to_yaml(found.satellite.plain())}"


def draw_test(test: HeldOut, shown: Shown = USUAL) -> Figure:
    (unit, size), windows = shown.rate, test.prediction.windows
    windows, rates = windows._replace(rates=windows.rates * size), test.prediction.rates * size
    title = "Rates predicted from wheel speeds, on data left out of the fit"
    axes = np.flatnonzero(np.ptp(windows.rates, axis=(0, 1)))  # a table has one
    figure, panels = new_figure(len(axes) + 1, f"{title}\n{_tried(test, shown)}")
    stamps = windows.times[windows.real]
    times, closed = close_gaps(stamps, always=len(set(windows.record)) > 1 or not test.separate)
    ends = np.cumsum(windows.real.sum(axis=1))[:-1]

    def broken(values: Floats) -> Floats:
        return np.insert(values, ends, np.nan, axis=0)

    times, measured, predicted = map(broken, (times, windows.rates[windows.real], rates[windows.real]))
    # One scale, from the readings: a still axis would be all noise, and a wild prediction would flatten the rest.
    margin = 0.1 * np.ptp(windows.rates) + 1e-9
    limits = (windows.rates.min() - margin, windows.rates.max() + margin)
    for panel, n in zip(panels, axes, strict=False):
        colour = AXIS_COLOURS[n]
        panel.plot(times, measured[:, n], ".", markersize=4, color=colour, label="measured")
        panel.set(ylabel=f"rate {'xyz'[n]} ({unit})", ylim=limits)
        panel.plot(times, predicted[:, n], color="black", linewidth=0.9, label="predicted")
        panels[-1].plot(times, measured[:, n] - predicted[:, n], color=colour, linewidth=0.9, label="xyz"[n])
    panels[-1].set(ylabel=f"error ({unit})", xlabel="time (s)" + ", with the gaps closed" * closed)
    for panel in panels:
        add_legend(panel)
    return figure
