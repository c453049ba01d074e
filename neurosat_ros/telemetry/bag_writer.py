"""Write a rosbag2 folder that is whole after every `save`, so that a kill or a full disk costs only what came since."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, Writer

from neurosat_ros.files import check_unused, naming, write_whole
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.spec.yaml_file import read_yaml, to_yaml
from neurosat_ros.telemetry.schemas import definition, type_name

FORMAT_VERSION = 1
SAVES_A_FILE = 2000  # the writer keeps an index entry for each, so a new file keeps memory flat
METADATA = "metadata.yaml"
SCENARIO = "scenario.yaml"
OPTIONS = "options.yaml"


def begin_recording(folder: Path, scenario: Scenario, options: Options) -> None:
    check_unused(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SCENARIO).touch(exist_ok=False)  # of two runs given one folder, only one gets past this
    write_whole(folder / SCENARIO, to_yaml(scenario.plain()).encode())
    stored = {"format_version": FORMAT_VERSION} | options.model_dump(mode="json")
    write_whole(folder / OPTIONS, to_yaml(stored).encode())


def _ending() -> bytes:
    """What closes an MCAP file that has no index."""
    builder = RecordBuilder()
    DataEnd(0).write(builder)
    Footer(0, 0, 0).write(builder)
    return bytes(builder.end() + MCAP0_MAGIC)


class _Part(io.BufferedIOBase):
    """One MCAP file. Each save writes the new records over the last save's ending, and a new ending after them."""

    def __init__(self, path: Path, topics: dict[str, Any]) -> None:
        self.path, self.saves = path, 0
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        self._saved, self._pending = 0, bytearray()
        self.writer = Writer(self)  # type: ignore[arg-type]
        self.writer.start(profile="ros2", library="neurosat_ros")
        self.channels = {}
        for topic, message_type in topics.items():
            schema = self.writer.register_schema(type_name(message_type), "ros2msg", definition(message_type).encode())
            self.channels[topic] = self.writer.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})

    def write(self, data: Any) -> int:
        self._pending += data
        return len(data)

    def tell(self) -> int:
        return self._saved + len(self._pending)

    def save(self, last: bool) -> None:
        self.writer.finish() if last else self.writer.flush()
        data, written = bytes(self._pending) + (b"" if last else _ending()), 0
        try:
            while written < len(data):
                written += os.pwrite(self._file, data[written:], self._saved + written)
        except OSError:
            with suppress(OSError):  # the old ending fits where it stood
                os.ftruncate(self._file, self._saved + os.pwrite(self._file, _ending(), self._saved))
            raise
        self._saved, self.saves = self.tell(), self.saves + 1
        self._pending.clear()
        if last:
            os.close(self._file)


class BagWriter:
    def __init__(self, folder: Path, topics: dict[str, Any]) -> None:
        """`topics` gives each topic's message class. If the folder holds a bag already, this adds to it."""
        self._folder, self._topics = folder, topics
        earlier = read_yaml(folder / METADATA)["rosbag2_bagfile_information"] if (folder / METADATA).exists() else {}
        self._files: list[dict[str, Any]] = earlier.get("files", [])
        self._counts = dict.fromkeys(topics, 0) | {
            topic["topic_metadata"]["name"]: topic["message_count"]
            for topic in earlier.get("topics_with_message_count", [])
        }
        self._part: _Part | None = None
        self._unsaved: list[tuple[int, str, bytes]] = []

    def add(self, time: int, topic: str, data: bytes) -> None:
        self._unsaved.append((time, topic, data))

    def _write(self, time: int, topic: str, data: bytes) -> None:
        """A file without an index must be in order of time, so a straggler is logged at the time of its save."""
        if self._part is None:
            self._part = _Part(self._folder / f"bag_{len(list(self._folder.glob('bag_*.mcap')))}.mcap", self._topics)
            self._first, self._last, self._count = time, time, 0
        self._last, self._count = max(self._last, time), self._count + 1
        self._part.writer.add_message(self._part.channels[topic], self._last, data, time)
        self._counts[topic] += 1

    def save(self, last: bool = False) -> None:
        for message in sorted(self._unsaved, key=lambda message: message[0]):
            self._write(*message)
        self._unsaved.clear()
        if self._part is None:
            return
        last = last or self._part.saves >= SAVES_A_FILE
        with naming(self._part.path):
            self._part.save(last)
        files = [*self._files, {"path": self._part.path.name, **_span(self._first, self._last, self._count)}]
        if last:
            self._files, self._part = files, None
        write_whole(self._folder / METADATA, to_yaml({"rosbag2_bagfile_information": self._metadata(files)}).encode())

    def _metadata(self, files: list[dict[str, Any]]) -> dict[str, Any]:
        starts = [file["starting_time"]["nanoseconds_since_epoch"] for file in files]
        end = max(start + file["duration"]["nanoseconds"] for start, file in zip(starts, files, strict=True))
        topics = [
            {"name": topic, "type": type_name(kind), "serialization_format": "cdr", "offered_qos_profiles": ""}
            for topic, kind in self._topics.items()
        ]
        return {
            "version": 5,
            "storage_identifier": "mcap",
            **_span(min(starts), end, sum(self._counts.values())),
            "topics_with_message_count": [
                {"topic_metadata": topic, "message_count": self._counts[topic["name"]]} for topic in topics
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [file["path"] for file in files],
            "files": files,
        }


def _span(first: int, last: int, count: int) -> dict[str, Any]:
    return {
        "starting_time": {"nanoseconds_since_epoch": first},
        "duration": {"nanoseconds": last - first},
        "message_count": count,
    }
