from experiments.site_shift_report import Setting, markdown, write_plot
from experiments.site_shift_trials import birads_figures, birads_trials, draw, vas_figures, vas_trial
from Testing.adaptation.simulated import FakeModel, site


def test_a_draw_takes_whole_patients_until_it_has_its_images():
    drawn, rest = draw(site(30, visits=2), 18, seed=0)
    assert (len(drawn), len(rest)) == (10, 50)
    assert not {exam.patient_id for exam in drawn} & {exam.patient_id for exam in rest}


def test_the_trials_show_a_repair_and_reach_the_tables_and_the_plot(tmp_path):
    model = FakeModel()
    drawn, test = draw(site(120, shift=3, vas=(20, 0.8)), 50, seed=0)
    birads = Setting("Shifted", birads_figures(model, None, test), list(birads_trials(model, drawn, test, 50)))
    vas = Setting("Simulated", vas_figures(model, None, test), [vas_trial(model, drawn, test, 50)])

    for method in ("auto", "matrix", "site images alone"):
        assert birads.values(method, "kappa").item() > birads.before["kappa"]
    assert vas.values("auto", "rmse").item() < vas.before["rmse"]
    kappas = f"{birads.before['kappa']:.3f} | {birads.values('auto', 'kappa').item():.3f} ±"
    assert f"| **auto**: Linear kappa | {kappas}" in markdown([birads], vas)
    write_plot([birads], vas, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
