import json
import math
import os
from pathlib import Path

import polars as pl
import pytest
from PIL import Image
from shared_data import shared_file

KM_PER_DEGREE = math.radians(6371.0088)
PORTS = """code,Port name,Lng,Lat,tons
p1,West,178,0,1
p2,Nowhere,,,7
p3,Middle,179,0,5
p4,East,-176,0,1
p5,=North,10,60,2
"""


@pytest.fixture(autouse=True)
def ports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ports.csv").write_text(PORTS)


def test_sites_among_the_rows(kentron):
    status, out, err = kentron("sites ports.csv -k 2 --weight tons --candidates rows")
    assert (status, err) == (0, "")
    assert f"lies {6 * KM_PER_DEGREE / 9:.1f} km from its site on average" in out
    assert f"within {5 * KM_PER_DEGREE:.0f} km" in out
    assert "1 row with no valid place" in out

    labels = pl.read_csv("ports-sites/labels.csv")
    assert labels["site"].to_list() == [0, -1, 0, 0, 1]
    assert labels["km"][:3].to_list() == [round(KM_PER_DEGREE, 3), None, 0]
    assert labels["Port name"][4] == "'=North"
    first, second = json.loads(Path("ports-sites/sites.geojson").read_text())["features"]
    assert [site["geometry"]["coordinates"] for site in (first, second)] == [[179, 0], [10, 60]]
    assert [first["properties"][key] for key in ("name", "demand", "candidate")] == ["Middle", 7, 2]
    assert Image.open("ports-sites/map.png").width > 600


def test_sites_among_candidates_in_another_file(kentron):
    Path("lots.csv").write_text("lot;latitude;longitude\nfar;-50,5;0\nisle;0;180\nfjord;61,5;10\n")
    printed = json.loads(kentron("sites ports.csv -k 2 --candidates lots.csv --json")[1])
    assert [site["name"] for site in printed["sites"]] == ["isle", "fjord"]
    assert (printed["rows"], printed["sizes"], printed["features"]) == (5, [3, 1], ["Lat", "Lng"])
    assert printed["mean_km"] == pytest.approx(KM_PER_DEGREE * (2 + 1 + 4 + 1.5) / 4)


@pytest.mark.filterwarnings("error")
def test_a_chinese_table(kentron):
    Path("cn.csv").write_text(
        "城市,纬度,经度\n北京,39.9,116.4\n上海,31.2,121.5\n", encoding="utf-8"
    )
    status, out, err = kentron("sites cn.csv -k 2")
    assert (status, err) == (0, "")
    assert "上海" in out


def test_the_proven_best_five_cities(kentron):
    Path("cities.csv").symlink_to(shared_file("tables/us_cities_top52.csv"))
    out = kentron("sites cities.csv -k 5 --weight population --candidates rows")[1]
    assert "311.2 km" in out
    assert all(c in out for c in ("New York", "Los Angeles", "Chicago", "Fort Worth", "Atlanta"))


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("c,n,x,y,t", "-k 2", "no column of latitude"),
        ("c,n,lng,lat,lat 2", "-k 2", "several columns of latitude (lat, lat 2)"),
        ("c,n,x,y,t", "-k 2 --latitude x --longitude y", "Are they swapped?"),
        ("c,n,lng,lat,t", "-k 9", "only 4 places"),
        ("c,n,lng,lat,t", "", "Missing option"),
    ],
)
def test_a_mistake_gets_one_line(kentron, header, options, message):
    Path("ports.csv").write_text(header + PORTS[PORTS.index("\n") :])
    status, out, err = kentron(f"sites ports.csv {options}")
    assert status != 0
    assert message in err
    assert (out, err.count("\n"), os.listdir()) == ("", 1, ["ports.csv"])
