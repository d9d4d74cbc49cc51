from fakehin_hgt import HGT

from fakehin import testing


def test_conforms():
    testing.assert_conforms(HGT, {"layers": 2})
