"""Draws a terminal's screen, as `tmux capture-pane -e` prints it, into a PNG file."""

import re
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageColor, ImageDraw, ImageFont

Colour = tuple[int, ...]

# A cell of DejaVu Sans Mono at this size, in pixels, so that the lines of boxes join.
FONT_SIZE, WIDTH, HEIGHT = 20, 12, 23
FONTS = [ImageFont.truetype(f"DejaVuSansMono{face}.ttf", FONT_SIZE) for face in ("", "-Bold")]
FOREGROUND, BACKGROUND = (220, 223, 228), (24, 25, 30)
SIXTEEN_COLOURS = (
    "#18191e #e06060 #60c878 #e0c050 #5090f0 #d060d0 #50c0c8 #c0c3c8 "
    "#80838a #ff8080 #80e898 #f8e070 #78b0ff #f080f0 #78e0e8 #ffffff"
)


def palette(index: int) -> Colour:
    """One of xterm's 256 colours."""
    if index < 16:
        return ImageColor.getrgb(SIXTEEN_COLOURS.split()[index])
    if index >= 232:
        return (8 + 10 * (index - 232),) * 3
    return tuple((0, 95, 135, 175, 215, 255)[(index - 16) // step % 6] for step in (36, 6, 1))


@dataclass
class Style:
    foreground: Colour = FOREGROUND
    background: Colour = BACKGROUND
    is_bold: bool = False
    is_dim: bool = False
    is_reversed: bool = False

    def after(self, sequence: str) -> "Style":
        """The style after an escape sequence with these parameters."""
        codes = (int(code or 0) for code in sequence.split(";"))
        for code in codes:
            layer = "background" if code // 10 in (4, 10) else "foreground"
            if code == 0:
                self = Style()
            elif code in (1, 2, 22):
                self.is_bold, self.is_dim = code == 1, code == 2
            elif code in (7, 27):
                self.is_reversed = code == 7
            elif code in (38, 48):
                assert next(codes) == 5, "the viewer uses only the palette"
                setattr(self, layer, palette(next(codes)))
            elif code in (39, 49):
                setattr(self, layer, getattr(Style(), layer))
            elif code >= 30:
                setattr(self, layer, palette(code % 10 + (8 if code >= 90 else 0)))
        return self


def draw_cell(draw: ImageDraw.ImageDraw, x: int, y: int, character: str, style: Style) -> None:
    ink, paper = style.foreground, style.background
    if style.is_dim:
        ink = tuple((one + other) // 2 for one, other in zip(ink, paper, strict=True))
    if style.is_reversed:
        ink, paper = paper, ink
    right, bottom = x + WIDTH - 1, y + HEIGHT - 1
    draw.rectangle((x, y, right, bottom), paper)
    # The font's blocks leave seams between cells, and it has no Braille patterns.
    if "▁" <= character <= "█":
        eighths = ord(character) - ord("▁") + 1
        draw.rectangle((x, y + HEIGHT * (8 - eighths) // 8, right, bottom), ink)
    elif "\u2800" <= character <= "\u28ff":
        dots = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]
        for bit, (column, row) in enumerate(dots):
            if ord(character) >> bit & 1:
                left, top = x + 1 + column * WIDTH // 2, y + 1 + row * HEIGHT // 4
                draw.ellipse((left, top, left + 3, top + 3), ink)
    else:
        draw.text((x, y), character, ink, FONTS[style.is_bold])


def save(screen: str, columns: int, file: Path) -> None:
    lines = screen.splitlines()
    image = Image.new("RGB", ((columns + 2) * WIDTH, (len(lines) + 1) * HEIGHT), BACKGROUND)
    draw, style = ImageDraw.Draw(image), Style()
    for row, line in enumerate(lines):
        x = WIDTH
        for sequence, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                draw_cell(draw, x, row * HEIGHT + HEIGHT // 2, character, style)
                x += WIDTH
            else:
                style = style.after(sequence)
    image.quantize(128, Image.Quantize.FASTOCTREE).save(file, optimize=True)
