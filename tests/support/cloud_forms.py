"""One cloud written in every supported form, by writers that share nothing with the readers."""

import gzip
import io
import zipfile
from functools import partial

import laspy
import numpy as np
import pypcd4

TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "int64": "i8",
    "float": "f4",
    "float64": "f8",
    "double": "f8",
}
ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


def sample(count=200, seed=0):
    """Coordinates that every form holds exactly, and colours of every level."""
    random = np.random.default_rng(seed)
    xyz = random.integers(-4000, 4000, (count, 3)) / 4
    rgb = random.integers(0, 256, (count, 3), dtype=np.uint8)
    rgb[0] = (200, 100, 50)
    return xyz, rgb


def ply(elements, encoding="ascii"):
    """A PLY file from {element: {"type name": values}}; a list's values are sequences."""
    header, body = ["ply", f"format {encoding} 1.0"], []
    for element, properties in elements.items():
        header.append(f"element {element} {len(next(iter(properties.values())))}")
        header += [f"property {declared}" for declared in properties]
        for row in zip(*properties.values(), strict=True):
            cells = []
            for declared, value in zip(properties, row, strict=True):
                match declared.split():
                    case ["list", length, item, _]:
                        cells += [(length, len(value)), *((item, v) for v in value)]
                    case [kind, _]:
                        cells.append((kind, value))
            stored = [np.array(value, ORDERS[encoding] + TYPES[kind]) for kind, value in cells]
            if encoding == "ascii":
                body.append(" ".join(repr(value.item()) for value in stored).encode() + b"\n")
            else:
                body += [value.tobytes() for value in stored]
    return "\n".join([*header, "end_header\n"]).encode() + b"".join(body)


def properties(kind, names, values):
    return {f"{kind} {name}": values[:, at] for at, name in enumerate(names.split())}


def vertices(xyz, rgb, coordinate="float", colour="uchar", names="red green blue", scale=1):
    colours = properties(colour, names, rgb.astype(int) * scale)
    return {**properties(coordinate, "x y z", xyz), **colours}


def plain_ply(xyz, rgb, encoding="ascii", **options):
    return ply({"vertex": vertices(xyz, rgb, **options)}, encoding)


def shuffled_ply(xyz, rgb, encoding):
    columns = {**vertices(xyz, rgb), **properties("float", "nx ny nz", 0 * xyz)}
    columns["uchar alpha"] = np.full(len(xyz), 255)
    return ply({"vertex": {key: columns[key] for key in sorted(columns)}}, encoding)


def mesh_ply(xyz, rgb, encoding, listed=False):
    columns = vertices(xyz, rgb)
    if listed:
        columns = {
            "list ushort float weights": [[0.5] * (i % 3) for i in range(len(xyz))],
            **columns,
        }
    # A face of five corners has as many numbers as a vertex.
    faces = {"list uchar int vertex_indices": [range(3 + i % 3) for i in range(len(xyz))]}
    camera = properties("float", "a b c d e f", np.full((2, 6), 999))
    return ply({"camera": camera, "vertex": columns, "face": faces}, encoding)


def untidy_ply(xyz, rgb):
    data = plain_ply(xyz, rgb).replace(b"1.0\n", "1.0\ncomment 點雲 end_header\n".encode(), 1)
    return b"\xef\xbb\xbf" + data.replace(b" ", b" \t").replace(b"\n", b" \r\n\r\n ")


def text(xyz, rgb, delimiter=" ", top="", point=".", quote="", before=()):
    rows = [[*a, *before, *b] for a, b in zip(xyz.tolist(), rgb.tolist(), strict=True)]
    lines = [
        delimiter.join(quote + repr(value).replace(".", point) + quote for value in row)
        for row in rows
    ]
    return (top.format(count=len(xyz)) + "\n".join(lines) + "\n").encode()


def las(xyz, rgb, compressed=False, point_format=2, scale=257):
    data = laspy.create(point_format=point_format)
    data.header.scales, data.header.offsets = np.full(3, 0.25), np.array([100.0, 0, -50])
    data.x, data.y, data.z = xyz.T
    data.red, data.green, data.blue = rgb.T.astype(np.uint16) * scale
    file = io.BytesIO()
    data.write(file, do_compress=compressed, laz_backend=laspy.LazBackend.Lazrs)
    return file.getvalue()


def pcd(xyz, rgb, encoding):
    packed = (rgb.astype(np.uint32) @ np.uint32([1 << 16, 1 << 8, 1])).astype(np.uint32)
    packed = packed if encoding == "ascii" else packed.view(np.float32)
    columns = [*xyz.T.astype(np.float32), packed]
    cloud = pypcd4.PointCloud.from_points(
        columns, ["x", "y", "z", "rgb"], [c.dtype for c in columns]
    )
    file = io.BytesIO()
    cloud.save(file, pypcd4.Encoding(encoding))
    return file.getvalue()


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def records(xyz, rgb):
    return np.rec.fromarrays([*rgb.T, *xyz.T], names="R,G,B,X,Y,Z")


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def gzipped(write):
    return lambda xyz, rgb: gzip.compress(write(xyz, rgb), mtime=0)


_PLY = {
    "plain": plain_ply,
    "double": partial(plain_ply, coordinate="float64", names="r g b", colour="int64"),
    "unit": partial(plain_ply, colour="float", scale=1 / 255),
    "float255": partial(plain_ply, colour="double", names="diffuse_red diffuse_green diffuse_blue"),
    "16bit": partial(plain_ply, colour="ushort", scale=257),
    "shuffled": shuffled_ply,
    "mesh": mesh_ply,
    "lists": partial(mesh_ply, listed=True),
}
# Forms that record how long they are, so that every cut can be noticed.
COUNTED = {
    **{
        f"{kind}-{e}.ply": partial(write, encoding=e)
        for kind, write in _PLY.items()
        for e in ORDERS
    },
    "untidy.ply": untidy_ply,
    "old-mac.ply": lambda xyz, rgb: plain_ply(xyz, rgb).replace(b"\n", b"\r"),
    "ascii.ply.gz": gzipped(partial(mesh_ply, encoding="ascii")),
    "binary.ply.gz": gzipped(partial(plain_ply, encoding="binary_big_endian")),
    "one.zip": lambda xyz, rgb: zipped(
        {"a/b.PLY": plain_ply(xyz, rgb), "__MACOSX/a/._b.PLY": "", "readme.txt": "Hello"}
    ),
    "plain.las": las,
    "8bit.las": partial(las, scale=1, point_format=3),
    "plain.las.gz": gzipped(las),
    "plain.laz": partial(las, compressed=True, scale=256),
    "layered.laz": partial(las, compressed=True, point_format=7),
    **{f"{e}.pcd": partial(pcd, encoding=e) for e in ("ascii", "binary", "binary_compressed")},
    "leica.pts": partial(text, top="{count}\n", before=[-1200]),
    "text.xyz.gz": gzipped(text),
    "rows.npy": lambda xyz, rgb: saved(np.save, np.hstack([xyz, rgb])),
    "columns.npy": lambda xyz, rgb: saved(np.save, np.asfortranarray(np.hstack([xyz, rgb / 255]))),
    "records.npy": lambda xyz, rgb: saved(np.save, records(xyz, rgb)),
    "named.npz": lambda xyz, rgb: saved(np.savez, colors=rgb, points=xyz, frame=7),
    "single.npz": lambda xyz, rgb: saved(np.savez_compressed, np.hstack([xyz, rgb])),
}
FORMS = {
    **COUNTED,
    "spaces.xyz": text,
    "commas.csv": partial(
        text, delimiter=", ", top="\ufeffScan 1 of 2\n\nX (m),Y (m),Z (m),R,G,B\n"
    ),
    "german.csv": partial(text, delimiter=";", point=",", top="sep=;\nx;y;z;red;green;blue\n;;\n"),
    "quoted.csv": partial(text, delimiter=",", point=",", quote='"'),
    "tabs.tsv": partial(text, delimiter="\t", point=","),
    "cloudcompare.asc": partial(text, top="//X Y Z Intensity R G B\n", before=[3]),
    "savetxt.txt": lambda xyz, rgb: saved(np.savetxt, np.hstack([xyz, rgb / 255]), header="A scan"),
}
