"""The smallest CZI, LIF and ND2 files that their readers accept."""

import struct

import numpy as np
from imagecodecs import zstd_encode


def write_czi(path, blocks, metadata="", zstd=False):
    """`blocks` are (pixels, {dimension: start}, shrinkage). Colours are given as RGB."""

    def segment(name, content):
        return struct.pack("<16sqq", name, len(content), len(content)) + content

    body, entries = b"", []
    for pixels, starts, shrinkage in blocks:
        stored = {"X": pixels.shape[1], "Y": pixels.shape[0]}
        sizes = {axis: size * shrinkage for axis, size in stored.items()}
        starts = {"X": 0, "Y": 0, "C": 0} | starts
        dimensions = b"".join(
            struct.pack("<4siifi", a.encode(), start, sizes.get(a, 1), 0, stored.get(a, 1))
            for a, start in starts.items()
        )
        kind, data = (3, pixels[..., ::-1].tobytes()) if pixels.ndim == 3 else (1, pixels.tobytes())
        if zstd:
            data = b"\3\1\1" + zstd_encode(data[::2] + data[1::2])
        head = b"DV", kind, 544 + len(body), 0, 6 if zstd else 0, shrinkage > 1, len(starts)
        entries.append(struct.pack("<2siqiiB5xi", *head) + dimensions)
        content = struct.pack("<iiq", 0, 0, len(data)) + entries[-1].ljust(240, b"\0") + data
        body += segment(b"ZISRAWSUBBLOCK", content)
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    xml = f"<ImageDocument><Metadata>{metadata}</Metadata></ImageDocument>".encode()
    at = 544 + len(body)
    header = struct.pack("<ii8x32xiqqiq", 1, 0, 0, at, at + len(directory), 0, 0).ljust(512, b"\0")
    notes = segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml)
    path.write_bytes(segment(b"ZISRAWFILE", header) + body + directory + notes)


def write_lif(path, images):
    """`images` are {name: (uint16 pixels, axes)}. A step is 0.5 µm, 0.5 s or 10 nm."""
    ids = {"X": (1, 5e-7), "Y": (2, 5e-7), "Z": (3, 5e-7), "T": (4, 0.5), "λ": (5, 1e-8)}
    ids["M"] = 10, 1
    elements, blocks = "", b""
    for number, (name, (pixels, axes)) in enumerate(images.items()):
        sizes = dict(zip(axes, zip(pixels.shape, pixels.strides, strict=True), strict=True))
        count, stride = sizes.pop("C", (1, 0))
        channels = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="12" Min="0" Max="4095" '
            f'NameOfMeasuredQuantity="" Unit="" LUTName="{colour}" IsLUTInverted="0" '
            f'BytesInc="{index * stride}" BitInc="0"/>'
            for index, colour in enumerate(["Blue", "Green", "Red"][:count])
        )
        dimensions = "".join(
            f'<DimensionDescription DimID="{ids[axis][0]}" NumberOfElements="{size}" Origin="0" '
            f'Length="{(size - 1) * ids[axis][1]}" Unit="m" BitInc="0" BytesInc="{step}"/>'
            for axis, (size, step) in reversed(sizes.items())
        )
        elements += (
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{channels}'
            f"</Channels><Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{pixels.nbytes}" MemoryBlockID="M{number}"/></Element>'
        )
        blocks += struct.pack("<IIBQBI", 0x70, 18, 0x2A, pixels.nbytes, 0x2A, 2)
        blocks += f"M{number}".encode("utf-16-le") + pixels.tobytes()
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="project">'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    )
    header = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml))
    path.write_bytes(header + xml.encode("utf-16-le") + blocks)


def write_nd2(path, pixels, positions, is_rgb=False):
    """`pixels` are uint16 (position, Y, X, channel or colour as stored), 0.25 µm wide."""

    def item(name, value):
        label = (name + "\0").encode("utf-16-le")
        if isinstance(value, dict):
            inner = b"".join(item(*pair) for pair in value.items())
            size = len(inner) + len(label) + 14
            kind, data = 11, struct.pack("<IQ", len(value), size) + inner + bytes(8 * len(value))
        elif isinstance(value, str):
            kind, data = 8, (value + "\0").encode("utf-16-le")
        else:
            kind, code = {bool: (1, "<B"), int: (3, "<I"), float: (6, "<d")}[type(value)]
            data = struct.pack(code, value)
        return struct.pack("<BB", kind, len(name) + 1) + label + data

    def chunk(name, data):
        return struct.pack("<IIQ", 0x0ABECEDA, len(name), len(data)) + name + data

    count, height, width, samples = pixels.shape
    attributes = {"uiWidth": width, "uiWidthBytes": 2 * width * samples, "uiHeight": height}
    attributes |= {"uiComp": samples, "uiBpcInMemory": 16, "uiBpcSignificant": 12}
    attributes |= {"uiSequenceCount": count, "uiVirtualComponents": samples, "ePixelType": 1}
    attributes |= {"uiTileWidth": 0, "uiTileHeight": 0, "eCompression": 2, "dCompressionParam": 0.0}
    names = ["Colour"] if is_rgb else ["DAPI", "GFP", "Cy5"][:samples]
    planes = {
        f"a{index}": {
            "sDescription": name,
            "uiCompCount": samples // len(names),
            "pFluorescentProbe": {"m_sName": name},
        }
        for index, name in enumerate(names)
    }
    picture = {"dCalibration": 0.25, "bCalibrated": True, "dAspect": 1.0}
    picture["sPicturePlanes"] = {"uiCount": len(names), "uiCompCount": samples, "sPlaneNew": planes}
    point = {"dPosX": 0.0, "dPosY": 0.0, "dPosZ": 0.0, "dPFSOffset": 0.0}
    points = {f"i{index:010}": point | {"dPosName": name} for index, name in enumerate(positions)}
    loop = {"eType": 2, "uLoopPars": {"uiCount": len(positions), "bUseZ": False, "Points": points}}
    chunks = {
        b"ImageAttributesLV!": item("SLxImageAttributes", attributes),
        b"ImageMetadataLV!": item("SLxExperiment", loop),
        b"ImageMetadataSeqLV|0!": item("SLxPictureMetadata", picture),
        **{b"ImageDataSeq|%d!" % i: bytes(8) + frame.tobytes() for i, frame in enumerate(pixels)},
    }
    data, index = chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0")), b""
    for name, content in chunks.items():
        index += name + struct.pack("<QQ", len(data), len(content))
        data += chunk(name.ljust(4072, b"\0"), content)
    index += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(data))
    path.write_bytes(data + chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", index))


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(shape).integers(4000, size=shape).astype(dtype)
