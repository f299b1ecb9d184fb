import json
import re
from pathlib import Path

from PIL import Image

from tests.cli.projects import SMALL


def test_variants_share_a_page_or_a_picture(augkit):
    line = f"preview -m {SMALL} aug@pipeline.steps.color=none,invert --indices 7,2 --draws 3 -o"
    assert augkit(f"{line} page.html").out == f"{Path('page.html').resolve()}\n"
    data = json.loads(re.search(r'id="data">(.*?)</script>', Path("page.html").read_text("utf-8"))[1])
    plain, inverted = data["variants"]
    assert [plain["name"], inverted["name"]] == [f"aug@pipeline.steps.color={x}" for x in ("none", "invert")]
    assert [strip["index"] for strip in plain["strips"]] == [7, 2]
    first, second = (variant["strips"][0]["draws"][2]["stages"] for variant in (plain, inverted))
    assert first[:2] == second[:2] and second[2]["step"] == "color"

    assert augkit(f"{line} sheet.png").status == 0
    with Image.open("sheet.png") as sheet:
        assert sheet.width > 4 * 128 and sheet.height > 4 * 128
