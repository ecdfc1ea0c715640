"""Reads report.html without a browser: its elements, and the numbers that its pictures stand for."""

import base64
import io
import re
from html.parser import HTMLParser

import numpy as np
from matplotlib.image import imread

VOID = {"meta", "link", "input"}


class Element:
    def __init__(self, tag, attributes=()):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    @property
    def text(self):
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def walk(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child.walk()

    def find(self, tag, *styles):
        found = (element for element in self.walk() if element.tag == tag)
        return [each for each in found if set(styles) <= set(each.attributes.get("class", "").split())]


class Page(HTMLParser):
    """Fails unless every element is closed in order."""

    def __init__(self, folder):
        super().__init__()
        self.source = (folder / "report.html").read_text(encoding="utf-8")
        self.open = [Element("")]
        self.feed(self.source)
        (self.root,) = self.open
        self.sections = {section.attributes["id"]: section for section in self.root.find("section")}

    def handle_starttag(self, tag, attributes):
        self.open[-1].children.append(element := Element(tag, attributes))
        if tag not in VOID:
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)

    def figures(self, title):
        return [Figure(each) for each in self.root.find("figure") if each.find("b")[0].text == title]

    def rows(self, section):
        return [[cell.text for cell in row.find("td")] for row in self.sections[section].find("tr") if row.find("td")]


def pixels(image):
    return imread(io.BytesIO(base64.b64decode(image.attributes["href"].split(",")[1], validate=True)))


def number(text):
    return float(text.replace("−", "-").replace(",", ""))


class Figure:
    """Is read as a person would: by the labels on its axes and its colour bar."""

    def __init__(self, element):
        self.element, self.caption = element, element.find("figcaption")[0].text
        self.svg = element.find("svg")[0]

    @staticmethod
    def scale(parent, horizontal):
        """From the drawing's coordinate to the labelled value."""
        children = [child for child in parent.children if isinstance(child, Element)]
        frames = "".join(each.attributes["d"] for each in children if each.attributes.get("class") == "frame")
        ticks = re.findall(r"M([\d.]+) [\d.]+v4(?![\d.])" if horizontal else r"M[\d.]+ ([\d.]+)h-4", frames)
        labels = [each for each in children if each.tag == "text" and ("class" in each.attributes) != horizontal]
        return np.poly1d(np.polyfit(np.array(ticks, float), [number(each.text) for each in labels[: len(ticks)]], 1))

    def points(self, *styles):
        paths = "".join(path.attributes["d"] for path in self.svg.find("path", *styles))
        x, y = np.array(re.findall(r"[ML]([\d.]+) ([\d.]+)", paths), float).reshape(-1, 2).T
        return self.scale(self.svg, True)(x), self.scale(self.svg, False)(y)

    def field(self):
        """The two coordinates and the value of each pixel, NaN where it is clear."""

        def centres(image, start, length, count):
            return float(image.attributes[start]) + float(image.attributes[length]) * (np.arange(count) + 0.5) / count

        image, bar = self.svg.find("image")
        colours, ramp = pixels(image), pixels(bar)[0]
        levels = self.scale(self.svg.find("g", "bar")[0], True)(centres(bar, "x", "width", len(ramp)))
        used, where = np.unique((colours * 255).round().astype(np.uint8).view(np.uint32), return_inverse=True)
        palette = used.view(np.uint8).reshape(-1, 4) / 255
        values = levels[np.linalg.norm(palette[:, None] - ramp, axis=2).argmin(axis=1)]
        values[palette[:, 3] == 0] = np.nan
        x = self.scale(self.svg, True)(centres(image, "x", "width", colours.shape[1]))
        y = self.scale(self.svg, False)(centres(image, "y", "height", colours.shape[0]))
        return *np.meshgrid(x, y), values[where.reshape(colours.shape[:2])]
