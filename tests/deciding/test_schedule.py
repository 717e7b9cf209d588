from razbor.deciding.promise.schedule import audit_rate, refit_due


def test_refits_come_early_and_then_ever_more_rarely():
    refits = [0]
    for labels in range(50_000):
        if refit_due(refits[-1], refits[-1], labels, labels, early=False):
            refits.append(labels)
    assert refits[1] <= 50
    assert len(refits) < 25


def test_either_fair_labels_or_reviews_bring_a_refit():
    assert refit_due(5000, 100, 5060, 160, early=False)
    assert refit_due(1000, 1000, 1600, 1000, early=False)
    assert not refit_due(1000, 1000, 1100, 1100, early=False)


def test_a_task_with_no_threshold_tries_again_sooner():
    assert refit_due(500, 500, 600, 600, early=True)
    assert not refit_due(500, 500, 600, 600, early=False)


def test_audits_are_boosted_until_they_confirm_the_threshold():
    assert audit_rate(0.02, 0.05, 10, 0, 0) > 0.02
    assert audit_rate(0.02, 0.05, 400, 30, 0) > 0.02
    assert audit_rate(0.02, 0.05, 45, 0, 0) == 0.02
    assert audit_rate(0.02, 0.05, 400, 18, 0) == 0.02


def test_no_boost_while_audits_pile_up_or_when_they_are_off():
    assert audit_rate(0.02, 0.05, 0, 0, 200) == 0.02
    assert audit_rate(0, 0.05, 0, 0, 0) == 0
    assert audit_rate(0.5, 0.05, 0, 0, 0) == 0.5
