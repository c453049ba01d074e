"""The messages in a bag's files, as far as they are whole. It needs no ROS, and no metadata.yaml.

A recorder that dies leaves no metadata and no index, and its last chunk cut short. The libraries then refuse the file,
or that whole chunk, so MCAP's framing is walked here.
"""

import mmap
import re
import shutil
import struct
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from neurosat_ros.errors import UserError

STORES = (".mcap", ".db3", ".bag", ".mcap.zstd", ".db3.zstd", ".bag.active")
_MAGIC, _ZSTD = b"\x89MCAP0\r\n", b"\x28\xb5\x2f\xfd"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = 2, 3, 4, 5, 6


class Connection(NamedTuple):
    topic: str
    msgtype: str


Wanted = Callable[[Any], object]  # of a connection
Messages = Iterator[tuple[str, int, Any]]  # the topic, the time of arrival (ns) and the message


def is_store(path: Path) -> bool:
    return path.name.lower().endswith(STORES)


def _records(data: Any, place: int = 0) -> Iterator[tuple[int, bytes]]:
    """Each record's kind and content. Only a chunk is of use if it is not whole."""
    while place + 9 <= len(data):
        kind, length = struct.unpack_from("<BQ", data, place)
        content, place = data[place + 9 : place + 9 + length], place + 9 + length
        if kind == _CHUNK and len(content) > 48:
            compression, start = _text(content, 28)
            yield from _records(_unpacked(content[start + 8 :], compression))
        elif len(content) == length:
            yield kind, content


def _text(content: bytes, place: int) -> tuple[str, int]:
    """Also where the next field begins."""
    end = place + 4 + struct.unpack_from("<I", content, place)[0]
    return content[place + 4 : end].decode(errors="replace"), end


def _unpacked(data: bytes, compression: str) -> bytes:
    if compression == "zstd":
        import zstandard

        return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    if compression == "lz4":
        import lz4.frame

        return bytes(lz4.frame.LZ4FrameDecompressor().decompress(data))
    return data


def _decoder(name: str, encoding: str, definition: str) -> Callable[[bytes], Any]:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    if encoding in ("ros1msg", "ros2msg") and definition:
        store = get_typestore(Stores.EMPTY)
        store.register(get_types_from_msg(definition, name))
    else:
        store = get_typestore(Stores.ROS2_JAZZY)
    decode = store.deserialize_ros1 if encoding == "ros1msg" else store.deserialize_cdr
    return lambda data: decode(_unpacked(data, "zstd") if data[:4] == _ZSTD else data, name)


def _mcap(path: Path, wanted: Wanted, notes: list[str]) -> Messages:
    schemas: dict[bytes, tuple[str, str, str]] = {}
    channels: dict[bytes, tuple[str, Callable[[bytes], Any]]] = {}
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:8] != _MAGIC:
            raise UserError("it is no MCAP file")
        for kind, content in _records(data, 8):
            if kind == _MESSAGE and (channel := channels.get(content[:2])):
                yield channel[0], struct.unpack_from("<Q", content, 6)[0], channel[1](content[22:])
            elif kind == _SCHEMA:
                name, place = _text(content, 2)
                encoding, place = _text(content, place)
                schemas[content[:2]] = re.sub("/(msg/)?", "/msg/", name, count=1), encoding, _text(content, place)[0]
            elif kind == _CHANNEL and content[:2] not in channels and (schema := schemas.get(content[2:4])):
                if wanted(Connection(topic := _text(content, 4)[0], schema[0])):
                    channels[content[:2]] = topic, _decoder(*schema)
            elif kind in (_FOOTER, 0):  # zeros are what a power cut leaves
                break
        if data[-8:] != _MAGIC:
            notes.append(f"{path.name} was not closed, and is read as far as it is whole")


def _other(path: Path, wanted: Wanted) -> Messages:
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as reader:
        connections = [connection for connection in reader.connections if wanted(connection)]
        for connection, time, data in reader.messages(connections) if connections else ():
            plain = _unpacked(data, "zstd") if data[:4] == _ZSTD else data
            yield connection.topic, time, reader.deserialize(plain, connection.msgtype)


def _file(path: Path, wanted: Wanted, notes: list[str]) -> Messages:
    with ExitStack() as stack:
        if path.suffix.lower() == ".zstd":
            import zstandard

            plain = Path(stack.enter_context(tempfile.TemporaryDirectory()), path.stem)
            with zstandard.open(path, "rb") as packed, plain.open("wb") as file:
                shutil.copyfileobj(packed, file)
            path = plain
        if path.stat().st_size:
            yield from _mcap(path, wanted, notes) if path.suffix.lower() == ".mcap" else _other(path, wanted)


def read_messages(path: Path, wanted: Wanted, notes: list[str] | None = None) -> Messages:
    """Of a bag's folder or one file, for the connections that `wanted` accepts. Damage is told in `notes`."""
    files, notes = [path] if path.is_file() else list(filter(is_store, path.iterdir())), [] if notes is None else notes
    files = [file for file in files if not (file.suffix == ".zstd" and file.with_suffix("") in files)]
    if not files:
        raise UserError(f"{path}: the bag cannot be read: it has no .mcap or .db3 file")
    for earlier, file in enumerate(sorted(files, key=lambda file: (len(file.name), file.name))):
        count = 0
        try:
            for message in _file(file, wanted, notes):
                count += 1
                yield message
        except Exception as error:  # damage shows as any of the errors of SQLite, zstd and CDR
            if not (count or earlier):
                advice = "; `rosbag reindex` mends a ROS 1 bag that was cut short" * (".bag" in file.name)
                raise UserError(f"{file}: the bag cannot be read: {error}{advice}") from None
            notes.append(f"{file.name} is damaged after {count:,} messages, and the rest is left out")
