import pytest

from MammoDensityLib.io.tables.report_text import densities_in

REPORTS = {
    "The breasts are almost entirely fatty.": "a",
    "THE BREAST IS ALMOST ENTIRELY FAT (<25% GLANDULAR).": "a",
    "The breast tissue is predominantly fatty. BI-RADS 2": "a",
    "There are scattered areas of fibroglandular density. BI-RADS Category 4: suspicious": "b",
    "There are scattered fibro-glandular densities (approximately 25% - 50% glandular).": "b",
    "The breasts are heterogeneously\r\ndense, which may obscure small masses.": "c",
    "No prior films. The breast tissue is heterogenously dense, which could obscure detection of small masses.": "c",
    "The breast tissue is extremely dense. This may lower the sensitivity of mammography.": "d",
    "Breast density: C\nAssessment: BI-RADS 1": "c",
    "Breast composition: category b - scattered areas of fibroglandular density": "b",
    "ACR density type 3. BI-RADS 2.": "c",
    "Screening. Density: B. No mass.": "b",
    "ACR D, BI-RADS 0": "d",
    "The breasts, previously extremely dense, are now heterogeneously dense.": "c",
    "The breasts are not extremely dense.": "",
    "Negative. BI-RADS 1.": "",
    "ACR 2. ACR BI-RADS category 3.": "",
    "There is a focal density 2 cm from the nipple, and a density 3.5 mm across.": "",
    "In the left breast density a few millimetres wide is seen.": "",
    "Scattered benign calcifications. A heterogeneously dense mass. A lymph node with a fatty hilum.": "",
    "Your breast tissue is dense.": "",
    "The right breast is heterogeneously dense, the left extremely dense.": "cd",
    "The breasts are heterogeneously to extremely dense.": "cd",
    "Breast density: b/c.": "bc",
    "Breast density: B-C.": "bc",
    "Breast density: B. The breasts are heterogeneously dense.": "bc",
}


@pytest.mark.parametrize(("report", "categories"), REPORTS.items())
def test_the_categories_that_a_report_gives(report, categories):
    assert densities_in(report) == {"abcd".index(category) for category in categories}
