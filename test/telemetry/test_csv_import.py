"""A file as users save it gives the clean result, or a message that names the cause."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from helpers import ROOT
from neurosat_ros import load_satellite
from neurosat_ros.errors import UserError
from neurosat_ros.tables import csv_text
from neurosat_ros.tables.columns import Hints
from neurosat_ros.telemetry.measured_plot import draw_telemetry
from neurosat_ros.telemetry.sources import read_telemetry

TIMES = np.arange(24) * 0.5
RATES = np.column_stack([np.sin(TIMES), 0.25 * TIMES, -np.cos(TIMES)]).round(4)
SPEEDS = (100.5 + 90 * TIMES)[:, None]
OURS = "time,wx,wy,wz,wheel_0"
START = datetime(2025, 12, 13, 23, 59, 55)


def table(header=OURS, rate=1.0, speed=1.0, time=repr, separator=",", units=("", "")):
    rows = [
        [time(float(t)), *(f"{x * rate:.10g}{units[0]}" for x in w), f"{s[0] * speed:.10g}{units[1]}"]
        for t, w, s in zip(TIMES, RATES, SPEEDS, strict=True)
    ]
    return "\n".join([header, *map(separator.join, rows)]) + "\n"


def dated(form):
    return lambda seconds: (START + timedelta(seconds=seconds)).strftime(form)


def reordered(order):
    header, *rows = table().splitlines()
    return "\n".join([header, *(rows[n] for n in order)])


def read(folder, text, **hints):
    (folder / "run.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    (record,) = read_telemetry([folder / "run.csv"], Hints(**hints))
    return record


def assert_clean(record):
    np.testing.assert_allclose(record.times, TIMES, atol=1e-6)
    np.testing.assert_allclose(record.rates, RATES, atol=1e-8)
    np.testing.assert_allclose(record.wheel_speeds, SPEEDS, rtol=1e-8)


DEG, RPM = 180 / np.pi, 30 / np.pi
SAME = {
    "ours": table(),
    "capitals": table(OURS.upper()),
    "brackets": table("Time (ms),WX [deg/s],WY [°/s],WZ (DEG/S),RW1 Speed [RPM]", DEG, RPM, lambda t: f"{t * 1e3}"),
    "suffixes": table("time_s,gyro_x_deg_s,gyro_y_dps,gyroZ_deg_per_sec,wheel_rad_s", DEG),
    "units in cells": table(rate=DEG, speed=RPM, units=(" °/s", " rpm")),
    "a line of units": table(OURS + "\ns,deg/s,[deg/s],(deg/s),rpm", DEG, RPM),
    "decimal commas": table().replace(",", ";").replace(".", ","),
    "thousands": table().replace(",", ";").replace(".", ",").replace(";1000,5", ";1.000,5"),
    "tabs": table().replace(",", "\t"),
    "spaces": table().replace(",", "   "),
    "title and empty rows": "Time, rates and wheels\n\n" + table().replace("\n", "\n,,,,\n\n", 5) + "Mean,1,2,3,4\n",
    "comments": '# a "quote\n# ' + table().replace("\n2.0,", "\n# 3 wheels\n2.0,"),
    "windows": "\N{BYTE ORDER MARK}" + table().replace("\n", "\r\n"),
    "trailing separators": table().replace("\n", ",\n").replace(",\n", "\n", 1),
    "unix": table(OURS.replace("time", "unix"), time=lambda t: f"{1.76e9 + t}") + "0,9,9,9,9\n",
    "iso": table(time=dated("%Y-%m-%dT%H:%M:%S.%f+02:00")),
    "german": table(time=dated("%d.%m.%Y %H:%M:%S.%f")),
    "american": table(time=dated("%m/%d/%Y %I:%M:%S.%f %p")),
    "over midnight": table(time=dated("%H:%M:%S.%f")),
    "date and time": table("Date," + OURS, time=dated("%Y-%m-%d,%H:%M:%S.%f")),
    "newest first": reordered(range(23, -1, -1)),
    "repeated stamps": reordered([0, 1, 1, 1, *range(2, 24), 23]),
    "indexed": table("t (s),gyro[0] (deg/s),gyro[1] (deg/s),gyro[2] (deg/s),rw_speed[0] (rpm)", DEG, RPM),
    "counted from one": table(
        "millis,omega(1) [rad/s],omega(2) [rad/s],omega(3) [rad/s],rpm1", 1, RPM, lambda t: f"{t * 1e3}"
    ),
    "short names": table("time,gx [deg/s],gy_dps,GZ (deg/s),motor_rpm", DEG, RPM),
    "serial monitor": "".join(f"14:05:00.100 -> {line}\n" for line in table().splitlines()),
    "serial plotter": "ready\n"
    + "".join(
        " ".join(map(":".join, zip(OURS.split(","), line.split(","), strict=True))) + "\n"
        for line in table().split()[1:]
    ),
    "garbled": table().replace("\n2.0,", "\n1.7,0.1,-0.1.8,1,2,3,4\nI2C timeout, retrying\n2.0,") + "12,0.0",
    "a time with a digit more": table().replace("\n6.0,", "\n96.0,0,0,0,0\n6.0,"),
    "boot noise": b"\xff\x00\xfe boot\n" + table().encode(),
    "two clocks": table("timestamp," + OURS, time=lambda t: f"2026-03-04 10:15:{int(t):02},{t}"),
    "plotjuggler": "__time,/imu/angular_velocity/x,/imu/angular_velocity/y,/imu/angular_velocity/z,/js/rw/velocity\n"
    + "".join(
        f"{1.7e9 + t},{x},{y},{z},\n{1.7e9 + t},,,,{s}\n"
        for t, (x, y, z), (s,) in zip(TIMES, RATES, SPEEDS, strict=True)
    ),
    "pasted twice": table() + table(),
}
REFUSED = {
    "'gyro_x' states no unit": table("time,gyro_x,gyro_y,gyro_z,wheel_0"),
    "'timestamp' states no unit": table(OURS.replace("time", "timestamp")),
    "too large for seconds": table(time=lambda t: f"{1.76e12 + t * 1e3}"),
    "day numbers": table(time=lambda t: f"{46000 + t / 86400}"),
    "what angle it counts": table(OURS + " [Hz]"),
    "another unit than the header": table(OURS + " [rad/s]", units=("", " rpm")),
    "line 3: '145.5' .* has no unit": table(units=("", " rpm")).replace("145.5 rpm", "145.5"),
    "line 4: 'broken' in column 'wheel_0' is not a number": table().replace("190.5", "broken"),
    "line 2 has more cells": table().replace(".", ","),
    "decimal mark or a thousands separator": "time;wx;wy;wz\n0;1,234;0;0\n1;2,345;0;0\n",
    "day or the month first": "time,wheel_0\n01/02/2025 23:59:59,1\n02/02/2025 00:00:01,2\n",
    "line 3: .* is not a time": table(time=dated("%Y-%m-%d %H:%M:%S.%f")).replace("55.500000", "5x"),
    "several runs": table() + table(rate=2, speed=2),
    "more digits": table(time=lambda t: f"{t // 4}"),
    "found no wz": table("time,wx,wy,other,wheel_0"),
    "found no time": table("clock,wx,wy,wz,wheel_0"),
    "found no rates": table("time,a,b,c,d"),
    "may be wx": table("time,wx,wy,wz,WX"),
    "'wheel_0' is empty": OURS + "\n0,1,2,3,\n1,1,2,3,\n",
    "count its columns": table().partition("\n")[2],
    "no rows": OURS,
    "is empty": "",
    "not utf-8": table(units=(" °/s", "")).encode("cp1252"),
}


@pytest.mark.parametrize("habit", SAME)
def test_a_habit_does_not_change_the_result(tmp_path, habit):
    assert_clean(read(tmp_path, SAME[habit]))


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_unclear_is_refused_with_its_cause(tmp_path, cause):
    with pytest.raises(UserError, match=f"run.csv: .*{cause}"):
        read(tmp_path, REFUSED[cause])


def test_the_user_names_columns_units_and_the_encoding(tmp_path):
    text = table("Zeit,Rollen,Nicken [°/s],Gieren,Rad", DEG, RPM).encode("cp1252")
    columns = {"time": "zeit", "wx": "Rollen", "wy": "Nicken", "wz": "Gieren", "wheel_0": "Rad"}
    units = {"time": "s", "rates": "deg/s", "wheel_0": "rpm"}
    assert_clean(read(tmp_path, text, columns=columns, units=units, encoding="cp1252"))
    with pytest.raises(UserError, match="torque_0=Moment: no file has"):
        read(tmp_path, table(), columns={"torque_0": "Moment"})


@pytest.mark.parametrize(
    ("columns", "units", "cause"),
    [(["GyroA=wx"], [], "our name comes first"), (["wx"], [], "with its value"), ([], ["rates=kg"], "not convert")],
)
def test_a_wrong_option_is_refused(columns, units, cause):
    with pytest.raises(UserError, match=cause):
        Hints.read(columns, units, [], "utf-8")


def test_a_missing_first_reading_is_not_a_line_of_units(tmp_path):
    record = read(tmp_path, table().replace("\n0.0,", "\nn/a,", 1).replace("190.5", "NaN"))
    np.testing.assert_allclose(record.wheel_speeds, SPEEDS[1:])
    assert record.notes == ("left out 1 rows without a time",)


def write_signal(path, times, values, unit):
    path.parent.mkdir(exist_ok=True)
    rows = [
        ",".join([dated("%Y-%m-%d %H:%M:%S.%f")(time), *(f"{value:.10g} {unit}" for value in row)])
        for time, row in zip(times, values, strict=True)
    ]
    path.write_text("\n".join(['"Time","X","Y","Z"', *rows]), "utf-8-sig")


def test_a_folder_with_a_file_for_each_signal_is_one_record(tmp_path):
    offset = np.arange(-1, 24) * 0.5 + 0.2
    for run in ("first", "second"):
        write_signal(tmp_path / run / "Rates.csv", TIMES, RATES * DEG, "°/s")
        write_signal(tmp_path / run / "RW Speeds.csv", offset, np.outer(offset, [1, 2, 3]) * RPM, "rpm")
        write_signal(tmp_path / run / "RW CMDs.csv", TIMES, RATES * RPM, "RPM/s")
    first, second = read_telemetry([tmp_path])
    assert (first.name, second.name) == (str(tmp_path / "first"), str(tmp_path / "second"))
    np.testing.assert_allclose(first.rates, RATES, atol=1e-8)
    np.testing.assert_allclose(first.wheel_speeds, np.outer(TIMES, [1, 2, 3]), atol=1e-5)
    np.testing.assert_allclose(first.accelerations, RATES, atol=1e-8)
    assert first.torques is None


def test_no_reading_is_invented_in_a_gap_or_between_two_clocks(tmp_path):
    kept = (TIMES < 3) | (TIMES > 7)
    write_signal(tmp_path / "rates.csv", TIMES, RATES, "rad/s")
    write_signal(tmp_path / "wheels.csv", TIMES[kept], RATES[kept], "rad/s")
    assert np.array_equal(np.isfinite(read_telemetry([tmp_path])[0].wheel_speeds[:, 0]), kept)
    write_signal(tmp_path / "wheels.csv", TIMES + 3600, RATES, "rad/s")
    with pytest.raises(UserError, match="share no time"):
        read_telemetry([tmp_path])


def test_commands_between_samples_keep_their_impulse(tmp_path):
    (tmp_path / "run.csv").write_text(table())
    (tmp_path / "more.csv").write_text("time,torque_0 [mNm]\n0,0\n0.4,5\n0.75,0\n")
    np.testing.assert_allclose(read_telemetry([tmp_path])[0].torques[:3, 0], [1e-3, 2.5e-3, 0], atol=1e-12)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_text, "MAX_BYTES", 100)
    with pytest.raises(UserError, match="larger than the limit"):
        read(tmp_path, table())


@pytest.mark.parametrize("first", ["", "IMU ready\n", "a,b,c,d,e\n"])
def test_columns_are_counted_from_one(tmp_path, first):
    columns = {key: str(n) for n, key in enumerate(OURS.split(","), 1)}
    units = {"time": "s", "rates": "rad/s", "wheels": "rad/s"}
    assert_clean(read(tmp_path, first + table().partition("\n")[2], columns=columns, units=units))


def test_the_satellite_turns_momenta_into_speeds_and_refuses_rpm_for_rad_s(tmp_path):
    wheel = {"axis": [0, 0, 1], "inertia": 1e-5, "max_speed": 1200, "max_torque": 1}
    craft = load_satellite("3u").replace(wheels=[wheel])
    (tmp_path / "run.csv").write_text(table("time,wx,wy,wz,h_rw1 [mNms]", speed=1e-2))
    assert_clean(read_telemetry([tmp_path], None, craft)[0])
    (tmp_path / "run.csv").write_text(table(speed=RPM))
    with pytest.raises(UserError, match="wheels=rpm"):
        read_telemetry([tmp_path], None, craft)


def test_a_stretch_counts_from_the_first_sample(tmp_path):
    record = read(tmp_path, table(time=lambda t: f"{t + 100}"), start=2, end=5)
    np.testing.assert_array_equal(record.wheel_speeds, SPEEDS[4:11])


def test_a_clock_of_two_parts_is_refused_as_unclear(tmp_path):
    with pytest.raises(UserError, match="minutes and seconds, or hours and minutes"):
        read(tmp_path, table(time=lambda t: f"0:{int(2 * t):02}"))


def test_millis_is_taken_over_a_coarser_clock(tmp_path):
    assert_clean(read(tmp_path, table(f"millis,{OURS}", time=lambda t: f"{1000 * t:.0f},{int(t)}")))


def test_an_option_for_one_wheel_is_refused_where_the_file_counts_from_one(tmp_path):
    text, units = "time,wx,wy,wz,rw1,rw2\n" + "".join(f"{t},0,0,0,30,60\n" for t in TIMES), {"wheels": "rad/s"}
    with pytest.raises(UserError, match="count from 1"):
        read(tmp_path, text, units=units | {"wheel_1": "rpm"})
    record = read(tmp_path, text, units=units | {"wheel_1": "rpm"}, columns={"wheel_0": "rw1", "wheel_1": "rw2"})
    np.testing.assert_allclose(record.wheel_speeds[0], [30, 2 * np.pi])


def test_two_logs_of_a_table_in_one_folder_are_two_runs(tmp_path):
    for name, rate in (("a", 0.1), ("b", 0.2)):
        (tmp_path / f"{name}.csv").write_text("time,wz,wheel_0\n" + "".join(f"{t},{rate},{t}\n" for t in TIMES))
    records = read_telemetry([tmp_path], satellite=load_satellite("table"))
    assert [record.rates[0, 2] for record in records] == pytest.approx([0.1, 0.2])


def test_a_unit_is_not_applied_to_our_own_recording():
    recording = ROOT / "test/data/released/v1/recording"
    plain, hinted = (read_telemetry([recording], hints)[0] for hints in (Hints(), Hints(units={"rates": "deg/s"})))
    np.testing.assert_array_equal(plain.rates, hinted.rates)


UNTIMED = [line.partition(",")[2] for line in table().splitlines()]
LABELLED = [" ".join(map(":".join, zip(UNTIMED[0].split(","), line.split(","), strict=True))) for line in UNTIMED[1:]]


def stamped(lines, form):
    first = (len(TIMES) - len(lines)) * 0.5
    return "".join(form.format(dated("%H:%M:%S.%f")(first + 0.5 * n)[:-3], line) for n, line in enumerate(lines))


@pytest.mark.parametrize(
    ("text", "hints"),
    [
        (stamped(UNTIMED, "{} {}\n"), {}),
        (stamped(["booting", *UNTIMED], "{} -> {}\r\n"), {}),
        (stamped([line.replace(",", " ") for line in UNTIMED], "[{}] {}\n"), {}),
        (stamped(LABELLED, "{} {}\n"), {}),
        ("".join(f"14:05:00 {line}\n" for line in table().splitlines()), {}),
        ("".join(f"14:05:00 -> {line}\n" for line in UNTIMED), {"period": 0.5}),
        ("\n\n".join(UNTIMED), {"period": 0.5}),
        ("\n".join([UNTIMED[0], "rad/s,rad/s,rad/s,rad/s", *UNTIMED[1:9], "retrying", *UNTIMED[9:]]), {"period": 0.5}),
        (table(), {"period": 7}),
    ],
)
def test_the_time_may_come_from_a_terminal_or_a_period(tmp_path, text, hints):
    (tmp_path / "run.csv").write_text(text)
    (record,) = read_telemetry([tmp_path / "run.csv"], Hints(**hints))
    np.testing.assert_allclose(np.column_stack([record.times, record.rates]), np.column_stack([TIMES, RATES]))


def test_a_garbled_row_has_taken_its_period(tmp_path):
    (tmp_path / "run.csv").write_text("\n".join([*UNTIMED[:5], "0.9,0.", *UNTIMED[6:]]))
    (record,) = read_telemetry([tmp_path / "run.csv"], Hints.read([], [], [], "utf-8", period="2 Hz"))
    np.testing.assert_allclose(record.times, np.delete(TIMES, 4))
    with pytest.raises(UserError, match="--period"):
        read_telemetry([tmp_path / "run.csv"])


def test_a_plot_shows_the_extremes_of_every_reading(tmp_path):
    """One spike lies between two readings of the wheel, and one on a row that repeats a time."""
    times = np.arange(20_000) * 0.005
    rates, wheel = np.random.default_rng(0).normal(0, 0.05, len(times)), 1000 + 50 * np.sin(np.floor(times * 5))
    rates[1007], rates[3011], times[3011] = 30, -20, times[3010]
    rows = np.column_stack([times, rates, wheel])
    np.savetxt(tmp_path / "run.csv", rows, "%.3f", ",", header="time,wz [deg/s],wheel [rpm]", comments="")
    (line,) = draw_telemetry(read_telemetry([tmp_path / "run.csv"])).axes[0].lines
    assert (line.get_ydata().min(), line.get_ydata().max()) == pytest.approx((-20, 30))
