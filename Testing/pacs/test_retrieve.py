"""Against Orthanc and DCMTK's archive."""

from datetime import date

import pytest
from pydicom import uid

from MammoDensityLib import MammoDensityError
from MammoDensityLib.cli import main
from MammoDensityLib.pacs.retrieve import parse_dates, read_accessions
from Testing.pacs.network import HOST, Archive, free_port, orthanc, running, send, study, system_tool

DAYS = ["20231231", "20240101", "20240102", "20240102", "20240215", "20240301", "20240331"]
_DCMQRSCP = """
HostTable BEGIN
node = (MAMMODENSITY, localhost, {node})
HostTable END
VendorTable BEGIN
VendorTable END
AETable BEGIN
PACS {folder} RW (200, 1024mb) ANY
AETable END
"""


@pytest.fixture(scope="module", params=["Orthanc", "DCMTK"])
def pacs(request, tmp_path_factory):
    """Its address, the port where it expects the node, and its studies. Orthanc cuts every answer short at four."""
    folder, port, node = tmp_path_factory.mktemp("pacs"), free_port(), free_port()
    if request.param == "Orthanc":
        known = {"node": ["MAMMODENSITY", HOST, node]}
        server = orthanc(
            folder, {"DicomAet": "PACS", "DicomPort": port, "DicomModalities": known, "LimitFindResults": 4}
        )
    else:
        (folder / "archive.cfg").write_text(_DCMQRSCP.format(node=node, folder=folder))
        server = running([system_tool("dcmqrscp"), "-c", "archive.cfg", port], port, folder)
    studies = [study(f"P{n}", day, rows=64, AccessionNumber=f"A{n}")[:2] for n, day in enumerate(DAYS)]
    chest = study("P9", "20240102", rows=64, Modality="CT", SOPClassUID=uid.CTImageStorage, AccessionNumber="C")[:1]
    with server:
        assert set(send(port, [image for each in (*studies, chest) for image in each], ae_title="PACS")) == {0}
        yield f"PACS@{HOST}:{port}", node, studies


def uids(studies):
    return {image.SOPInstanceUID for images in studies for image in images}


def test_the_mammograms_of_the_dates_are_moved_and_a_second_run_moves_only_the_rest(
    pacs, tmp_path, monkeypatch, capsys
):
    source, port, studies = pacs
    monkeypatch.chdir(tmp_path)
    command = ["retrieve", "--from", source, "--dates", "2024-01-01-2024-03-31"]
    with Archive(port, lambda image: 0xA700 * (image.PatientID == "P4")) as node:
        assert main(command) == 1
        assert "could not move 1 studies" in capsys.readouterr().err
        assert {*node.objects} == uids(studies[1:4] + studies[5:])
        assert (days := [image.StudyDate for image in node.objects.values()]) == sorted(days)
    with Archive(port) as node:
        assert main(command) == 0
        assert "5 more were moved before" in capsys.readouterr().out
        assert {*node.objects} == uids(studies[4:5])


def test_accession_numbers_are_moved_and_the_absent_ones_listed(pacs, tmp_path, monkeypatch, capsys):
    source, port, studies = pacs
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ris.csv").write_text("Recalls\n\nName;Accession No\nA;A0\nB;A5\nC;A77\nD;\n")
    with Archive(port) as node:
        assert main(["retrieve", "--from", source, "--accessions", "ris.csv"]) == 0
        assert {*node.objects} == uids([studies[0], studies[5]])
    assert "A77" in capsys.readouterr().out
    assert main(["retrieve", "--from", source, "--accessions", "ris.csv", "--to", "UNKNOWN"]) == 1
    assert "UNKNOWN" in capsys.readouterr().err


def test_a_pacs_that_is_down_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["retrieve", "--from", f"PACS@{HOST}:{free_port()}", "--dates", "20240101"]) == 1
    assert "does not answer" in capsys.readouterr().err


@pytest.mark.parametrize("span", ["20240105-20240331", "2024-01-05-2024-03-31", "2024/01/05 - 2024/03/31"])
def test_dates(span):
    assert parse_dates(span) == (date(2024, 1, 5), date(2024, 3, 31))


@pytest.mark.parametrize("span", ["20240331-20240101", "01/02/2024-03/04/2024", "2024", "20240101-", ""])
def test_dates_that_are_not_plain_are_refused(span):
    with pytest.raises(MammoDensityError, match="FROM-TO"):
        parse_dates(span)


@pytest.mark.parametrize(("cell", "message"), [("A*", "a pattern"), ("1.23E+15", "rounded")])
def test_a_number_that_would_fetch_other_women_is_refused(tmp_path, cell, message):
    (tmp_path / "t.csv").write_text(f"accession\n{cell}\n")
    with pytest.raises(MammoDensityError, match=message):
        read_accessions(tmp_path / "t.csv")
