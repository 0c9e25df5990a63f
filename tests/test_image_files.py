"""Images as people have them: the grey levels of a clean file, or a message with the cause."""

import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from neurosim import InputError, load_stimuli, read_images

RAMP = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)
# Its low bytes are unlike its high ones, so that 8 bits cannot hold it.
DEEP = RAMP.astype(np.uint16) * 256 + 77
OPAQUE = np.full_like(DEEP, 65535)


def png(samples, size=None):
    """Write 16 bits by the standard, since Pillow cannot in colour."""

    def chunk(name, content):
        body = name + content
        return struct.pack(">I", len(content)) + body + struct.pack(">I", zlib.crc32(body))

    height, width, channels = samples.shape
    header = struct.pack(">IIBBxxx", *(size or (width, height)), 16, [0, 4, 2, 6][channels - 1])
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples))
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def save(folder, *names):
    for index, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(RAMP + index).save(folder / name, None if "." in name[-5:] else "GIF")


def faithful(name):
    return {"quality": 100} if ".j" in name.lower() else {"lossless": True}


def only(path):
    (image,) = load_stimuli(path).images
    return image


@pytest.mark.parametrize(
    "form",
    "L.png L.PNG L.pgm L.Tif L.TIFF L.bmp L.GIF L.JPG L.jpeg L.jfif L.webp RGB.png RGB.jpg RGB.bmp "
    "RGB.ppm RGB.tif RGBA.png RGBA.tif LA.png P.png P.gif P.bmp P.tif CMYK.tif CMYK.jpg".split(),
)
def test_formats_and_modes(tmp_path, form):
    options = faithful(form)
    Image.fromarray(RAMP).convert(form.split(".")[0]).save(tmp_path / form, **options)
    assert_allclose(only(tmp_path), RAMP, atol="quality" in options)


@pytest.mark.parametrize("form", ["RGB.png", "P.png", "P.gif", "CMYK.tif"])
def test_colour_becomes_luma(tmp_path, form):
    primaries = Image.fromarray(255 * np.eye(3, dtype=np.uint8)[None])
    primaries.convert(form.split(".")[0]).save(tmp_path / form)
    assert_allclose(only(tmp_path), [[0.299 * 255, 0.587 * 255, 0.114 * 255]])


def test_what_is_transparent_is_black(tmp_path):
    alpha = np.where(RAMP == 50, 0, 255).astype(np.uint8)
    Image.fromarray(np.dstack([RAMP, alpha])).save(tmp_path / "alpha.png")
    Image.fromarray(np.dstack([RAMP] * 3 + [alpha])).save(tmp_path / "alpha.tif")
    for name in ("key.png", "key.gif"):
        Image.fromarray(RAMP).convert("P").save(tmp_path / name, transparency=50)
    Image.fromarray(RAMP * np.uint16(257)).save(tmp_path / "deep.png", transparency=50 * 257)
    assert_array_equal(load_stimuli(tmp_path).images, [RAMP * (alpha > 0)] * 5)
    Image.new("LA", (1, 1), (200, 51)).save(tmp_path / "faint.png")
    assert_allclose(only(tmp_path / "faint.png"), 40)


def test_mixed_depths_share_one_scale_and_keep_every_bit(tmp_path):
    colour = np.dstack([DEEP] * 3)
    for index, channels in enumerate([[DEEP], [DEEP, OPAQUE], [colour], [colour, OPAQUE]]):
        (tmp_path / f"{index}.png").write_bytes(png(np.dstack(channels)))
    (tmp_path / "a.pgm").write_bytes(b"P5 6 4 65535\n" + DEEP.astype(">u2").tobytes())
    (tmp_path / "b.pgm").write_text("P2\n# plain\n6 4\n65535\n" + " ".join(map(str, DEEP.flat)))
    (tmp_path / "c.ppm").write_bytes(b"P6 6 4 65535\n" + colour.astype(">u2").tobytes())
    Image.fromarray(DEEP).save(tmp_path / "lzw.tif", compression="tiff_lzw")
    tiffs = [
        (DEEP, {"byteorder": ">"}),
        (DEEP.astype(np.int32), {}),
        (65535 - DEEP, {"photometric": "miniswhite"}),
        (colour, {"photometric": "rgb", "compression": "lzw"}),
        (np.stack([DEEP] * 3), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.dstack([DEEP, OPAQUE]), {"photometric": "minisblack", "extrasamples": [2]}),
        (DEEP / 65535, {}),
        (colour / 65535, {"photometric": "rgb"}),
        (np.float32(DEEP / 65535), {"byteorder": ">", "compression": "zlib"}),
    ]
    for index, (samples, options) in enumerate(tiffs):
        tifffile.imwrite(tmp_path / f"{index}.tif", samples, **options)
    save(tmp_path, "shallow.png")
    assert_allclose(load_stimuli(tmp_path).images, [DEEP / 257] * 17 + [RAMP], atol=1e-4)


def test_twelve_bits_have_their_own_white(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 6 4 4095\n" + (DEEP >> 4).astype(">u2").tobytes())
    tifffile.imwrite(tmp_path / "b.tif", DEEP >> 4, bitspersample=12)
    assert_allclose(load_stimuli(tmp_path).images, [(DEEP >> 4) / 4095 * 255] * 2)


def test_a_dark_picture_of_floats_is_not_brightened(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RAMP / 1000)
    tifffile.imwrite(tmp_path / "b.tif", RAMP + 0.25)
    assert_array_equal(load_stimuli(tmp_path).images, [RAMP / 1000, RAMP + 0.25])


@pytest.mark.parametrize(
    ("samples", "complaint"),
    [
        (RAMP / 220, "floats up to 1.045"),
        (RAMP - 1.0, "floats outside 0 to 255"),
        (RAMP.astype(np.int16) - 1, "values outside 0 to 65535"),
    ],
)
def test_values_that_have_no_place_on_the_scale(tmp_path, samples, complaint):
    tifffile.imwrite(tmp_path / "a.tif", samples)
    with pytest.raises(InputError, match=rf"a\.tif.*{complaint}"):
        load_stimuli(tmp_path)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation(tmp_path, orientation):
    picture = Image.fromarray(RAMP)
    (exif := picture.getexif())[0x0112] = orientation
    for name in ("a.png", "a.tif", "a.webp", "a.jpg"):
        picture.save(tmp_path / name, exif=exif.tobytes(), **faithful(name))
    tifffile.imwrite(tmp_path / "b.tif", RAMP / 255, extratags=[(0x0112, "H", 1, orientation)])
    upright = np.asarray(ImageOps.exif_transpose(picture))
    assert_allclose(load_stimuli(tmp_path).images, [upright] * 5, atol=1)


def test_mixed_sizes(tmp_path):
    for name, size in [("a.png", (6, 4)), ("b.png", (4, 9))]:
        Image.new("L", size, 10 * size[0]).save(tmp_path / name)
    with pytest.raises(InputError, match=r"b.png is 9 × 4, but a.png is 4 × 6.*resize"):
        load_stimuli(tmp_path)
    assert_allclose(load_stimuli(tmp_path, {"resize": [1, 2]}).images, [[[60, 60]], [[40, 40]]])


def test_threads_keep_the_order_and_name_the_first_fault(tmp_path):
    for index in range(30):
        Image.new("L", (120, 100), index).save(tmp_path / f"{index}.png")
    assert_array_equal(load_stimuli(tmp_path).images.mean(axis=(1, 2)), range(30))
    for index in (15, 16):
        (tmp_path / f"{index}.png").write_bytes(b"")
    with pytest.raises(InputError, match=r"15\.png"):
        load_stimuli(tmp_path)


def test_a_folder_for_each_identity_in_natural_order_without_litter(tmp_path):
    names = ["s2/2.pgm", "s2/10.PNG", "s10/1.bmp"]
    save(tmp_path, *names, "__MACOSX/s2/2.png", "runs/first/figures/a.png")
    for litter in ("README", ".DS_Store", "s2/._2.pgm", "s2/Thumbs.db", "runs/first/run.json"):
        (tmp_path / litter).write_text("x")
    stimuli = load_stimuli(tmp_path)
    assert stimuli.labels["file"].tolist() == names
    assert stimuli.labels["identity"].tolist() == ["s2", "s2", "s10"]
    assert_array_equal(stimuli.images[:, 0, 0], [0, 1, 2])


@pytest.mark.parametrize("suffix", ["png", "jpg", "pgm", "tif", "bmp", "gif", "webp"])
def test_a_truncated_image_is_named(tmp_path, suffix, capfd):
    save(tmp_path, "a.png", name := f"b.{suffix}")
    whole, (expected,) = (tmp_path / name).read_bytes(), read_images([tmp_path / name])
    for length in range(len(whole) - 1, -1, -3):
        os.truncate(tmp_path / name, length)
        try:
            # Only the closing bytes may be spared.
            assert_array_equal(read_images([tmp_path / name])[0], expected)
        except InputError as error:
            assert name in str(error)
    with pytest.raises(InputError, match=name):
        load_stimuli(tmp_path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", ["gif", "tif", "png", "webp"])
def test_further_frames_are_not_passed_over(tmp_path, suffix):
    first, second = Image.fromarray(RAMP), Image.fromarray(255 - RAMP)
    first.save(tmp_path / f"film.{suffix}", save_all=True, append_images=[second])
    with pytest.raises(InputError, match=rf"film\.{suffix}: it holds several pictures"):
        load_stimuli(tmp_path)


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("anna/later/2.png", "2.png lies too many folders deep"),
        ("loose.png", "both in subfolders and loose, such as loose.png"),
        ("anna/subject01.happy", "subject01.happy is an image"),
    ],
)
def test_no_picture_is_passed_over(tmp_path, name, complaint):
    save(tmp_path, "anna/1.png", name)
    with pytest.raises(InputError, match=complaint):
        load_stimuli(tmp_path)


def test_a_format_that_is_not_read_is_named(tmp_path):
    save(tmp_path, "a.png")
    (tmp_path / "photo.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(InputError, match=r"photo\.HEIC: it is not a whole PNG"):
        load_stimuli(tmp_path)


@pytest.mark.parametrize(
    ("target", "complaint"), [(".", "one folder"), ("bob", "nowhere"), ("gone", "nowhere")]
)
def test_links(tmp_path, target, complaint):
    save(tmp_path, "elsewhere/1.png")
    (faces := tmp_path / "faces").mkdir()
    (faces / "anna").symlink_to(tmp_path / "elsewhere")
    assert load_stimuli(faces).labels["file"].tolist() == ["anna/1.png"]
    (faces / "bob").symlink_to(target)
    with pytest.raises(InputError, match=f"bob .*{complaint}"):
        load_stimuli(faces)


def test_a_mask_of_sixteen_bits_is_not_clipped(tmp_path):
    save(tmp_path, "faces/a.png")
    Image.fromarray(DEEP).save(tmp_path / "mask.png")
    valid = load_stimuli(tmp_path / "faces", {"mask": tmp_path / "mask.png"}).valid
    assert_array_equal(valid, RAMP > 115)


def test_a_set_that_cannot_fit_is_refused_at_its_first_picture(tmp_path, monkeypatch):
    monkeypatch.setattr("neurosim.resources.memory.memory_limit", lambda: 1e9)
    Image.new("L", (1000, 1000)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"500 stimuli of 1000 × 1000 would need 4.0 GB.*resize"):
        read_images([tmp_path / "a.png"] * 500)


UNDER_A_CAP = """
import resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))
import neurosim
for path in sys.argv[1:]:
    try:
        neurosim.load_stimuli(path)
    except neurosim.InputError as error:
        print(error)
    print(time.process_time())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_too_many_pixels_are_refused_quickly_under_a_cap(tmp_path):
    # Just over the limit, and far over Pillow's own.
    for side in (8001, 60_000):
        (tmp_path / f"{side}.png").write_bytes(png(np.dstack([DEEP] * 4), (side, side)))
        (tmp_path / f"{side}.pgm").write_bytes(b"P5 %d %d 65535\n" % (side, side))
        for suffix, start, layout in [
            ("bmp", b"(\0\0\0", "<II"),
            ("gif", b"GIF87a", "<HH"),
            ("jpg", b"\xff\xc0\0\x0b\x08", ">HH"),
        ]:
            save(tmp_path, name := f"{side}.{suffix}")
            content = bytearray((tmp_path / name).read_bytes())
            struct.pack_into(layout, content, content.index(start) + len(start), side, side)
            (tmp_path / name).write_bytes(content)
        tifffile.imwrite(tmp_path / f"{side}.tif", DEEP, metadata=None)
        with tifffile.TiffFile(tmp_path / f"{side}.tif", mode="r+") as tiff:
            for tag in ("ImageWidth", "ImageLength"):
                tiff.pages.first.tags[tag].overwrite(side)
    paths = sorted(tmp_path.iterdir())
    # Each of BLAS's threads would reserve addresses that count against the cap.
    lines = subprocess.check_output(
        [sys.executable, "-c", UNDER_A_CAP, *paths],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        text=True,
    ).splitlines()
    for path, message in zip(paths, lines[::2], strict=True):
        assert f"{path.name}: it has more than the limit of 64,000,000 pixels" in message
    assert np.diff([0, *map(float, lines[1::2])]).max() < 2
