

def test_a_typed_number_needs_no_leading_zero():
    assert pm.parse_settings(["a=.5", "b=-.25", "c=./x"]) == {"a": 0.5, "b": -0.25, "c": "./x"}
