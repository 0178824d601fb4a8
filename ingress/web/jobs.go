package web

import "github.com/hookwell/hookwell/ingress/control"

const jobsPath = "/account/jobs"

type jobsView struct {
	Jobs paged[control.JobInfo]
	control.WaitingRuns
}

func jobsPage(r *request) (err error) {
	pkg, page := r.FormValue("package"), r.pageNumber()
	jobs, err := r.Control.Packages.ListJobs(r.ctx, r.caller, control.JobQuery{Package: pkg, Page: page})
	if err != nil {
		return err
	}
	v := jobsView{Jobs: paged[control.JobInfo]{jobs.Jobs, pager{page, control.JobsPerPage, jobs.Total}}}
	query := control.WaitingQuery{Package: pkg, Cursor: r.FormValue("cursor")}
	if v.WaitingRuns, err = r.Control.Deliveries.ListWaiting(r.ctx, r.caller, query); err != nil {
		return err
	}
	return r.show("jobs", v)
}

func runJob(r *request) error {
	queued, err := r.Control.Packages.RunJob(r.ctx, r.caller, control.JobRef{Package: r.PathValue("package"), Job: r.field("job")})
	return r.finish(err, r.back(jobsPath), notice("Queued a run of %s, as %s.", r.field("job"), queued.ID))
}
