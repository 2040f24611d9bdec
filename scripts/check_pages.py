#!/usr/bin/env python3
"""Opens a gallery and every report that it links to in headless Chromium, offline.

Each page is seen on a desktop in light mode and on a phone in dark mode.
"""

import argparse
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from playwright.sync_api import Browser, Page, sync_playwright

Scheme = Literal["light", "dark"]

VIEWS: list[tuple[str, int, Scheme]] = [("desktop", 1280, "light"), ("phone", 360, "dark")]


def brightness(page: Page, selector: str, style: str) -> float:
    script = f"element => getComputedStyle(element).{style}"
    colour = page.locator(selector).first.evaluate(script)
    return sum(int(channel) for channel in re.findall(r"\d+", colour)[:3]) / (3 * 255)


def layout_faults(page: Page, width: int, scheme: Scheme) -> Iterator[str]:
    if page.evaluate("document.documentElement.scrollWidth") > width:
        yield "is wider than the screen"
    plots = page.locator("figure > svg").evaluate_all("all => all.map(svg => svg.clientWidth)")
    if not plots or min(plots) < 300:
        yield "has no plot, or one too small to read"
        return
    papers = [brightness(page, "body", "backgroundColor"), brightness(page, ".paper", "fill")]
    inks = [brightness(page, "h1", "color"), brightness(page, "figure text", "fill")]
    dark, light = (papers, inks) if scheme == "dark" else (inks, papers)
    if max(dark) > 0.25 or min(light) < 0.75:
        yield f"lacks contrast in {scheme} mode"


def content_faults(page: Page, path: Path) -> Iterator[str]:
    for link in page.locator("a").all():
        target = unquote(link.get_attribute("href") or "")
        if target.startswith("#"):
            if page.locator(f"[id='{target[1:]}']").count() != 1:
                yield f"has no section {target}"
        elif not (path.parent / target).is_file():
            yield f"links to the missing {target}"
    if path.name == "index.html":
        figures = len(list(path.parent.glob("*/summary.json")))
        if not figures or page.locator("section:has(figure):has(details)").count() != figures:
            yield f"does not show {figures} figures, each with a plot and its file"
        return
    summary = json.loads(path.with_name("summary.json").read_text(encoding="utf-8"))
    if page.locator("h1").inner_text() != summary["title"]:
        yield "has the wrong title"
    is_judged = any(case["verdict"] for case in summary["cases"])
    verdicts = page.locator(".verdict strong").all_inner_texts()
    if verdicts != ([summary["verdict"]] if is_judged else []):
        yield "has the wrong verdict"
    if page.locator("figure").count() != sum(name.endswith(".svg") for name in summary["files"]):
        yield "does not show every plot"


def check(browser: Browser, path: Path, screenshots: Path | None) -> list[str]:
    faults: list[str] = []
    requested: set[str] = set()
    for view, width, scheme in VIEWS:
        page = browser.new_page(
            viewport={"width": width, "height": 1400}, color_scheme=scheme, offline=True
        )
        page.on("request", lambda request: requested.add(request.url))
        page.on("console", lambda message: faults.append(f"logs {message.text}"))
        page.on("pageerror", lambda error: faults.append(f"throws {error}"))
        page.goto(path.as_uri())
        faults.extend([*layout_faults(page, width, scheme), *content_faults(page, path)])
        if screenshots:
            page.screenshot(path=screenshots / f"{path.parent.name}-{view}.png")
        page.close()
    if len(requested) != 1:
        faults.append(f"loads more than itself: {sorted(requested)}")
    return [f"{path} {fault}" for fault in faults]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gallery", type=Path, help="the directory of `orderpar reproduce`")
    parser.add_argument("--screenshots", type=Path, help="a directory for pictures of the pages")
    arguments = parser.parse_args()
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chrome")
    if not chromium:
        parser.error("chromium was not found; install it, or set CHROMIUM to its path")

    gallery = arguments.gallery.resolve()
    pages = [gallery / "index.html", *sorted(gallery.glob("*/report.html"))]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        faults = [fault for path in pages for fault in check(browser, path, arguments.screenshots)]
    print("\n".join(faults) or f"all {len(pages)} pages are sound")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
