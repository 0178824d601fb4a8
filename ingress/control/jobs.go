package control

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/projections/history"
)

// JobQuery selects jobs. With no package it covers the account.
type JobQuery struct {
	Package string `json:"package,omitempty"`
	// Page counts from 1, in pages of JobsPerPage.
	Page int `json:"page,omitzero"`
}

// JobsPerPage is enough for all of one package's.
const JobsPerPage = manifest.MaxJobs

// JobInfo describes a job of a package's live version.
type JobInfo struct {
	PackageID     string            `json:"package_id"`
	PackageKodyID string            `json:"package_kody_id"`
	Name          string            `json:"name"`
	Entry         string            `json:"entry"`
	Schedule      manifest.Schedule `json:"schedule"`
	Timezone      string            `json:"timezone"`
	// Timing is the schedule in words.
	Timing  string `json:"timing"`
	Enabled bool   `json:"enabled"`
	// NextRunAt is nil if there is no next run. It is in the past while the last run holds that up.
	NextRunAt *time.Time        `json:"next_run_at"`
	LastRun   *history.Delivery `json:"last_run"`
}

// Jobs is a page of jobs, by package and name.
type Jobs struct {
	Jobs  []JobInfo `json:"jobs"`
	Total int       `json:"total"`
}

func jobInfo(pkg *domain.Package, job *domain.Job, now time.Time) JobInfo {
	declared := job.Declaration
	return JobInfo{
		PackageID: pkg.ID, PackageKodyID: pkg.Release.KodyID, Name: job.Name, Entry: declared.Entry, Schedule: declared.Schedule,
		Timezone: declared.Timezone, Timing: declared.Timing(), Enabled: declared.IsEnabled(),
		NextRunAt: ifAfter(job.Next(now), time.Time{}),
	}
}

func jobsOf(catalog *domain.Catalog, pkg *domain.Package, now time.Time) (jobs []JobInfo) {
	for _, job := range catalog.Jobs.Of(pkg.ID) {
		jobs = append(jobs, jobInfo(pkg, job, now))
	}
	return jobs
}

// packagesNamed returns one of the caller's packages or, for no name, all of them.
func packagesNamed(catalog *domain.Catalog, caller Caller, name string) ([]*domain.Package, error) {
	if name == "" {
		return catalog.Packages.Of(caller.Account.ID), nil
	}
	pkg, err := findPackage(catalog, caller, name)
	return []*domain.Package{pkg}, err
}

// ListJobs returns jobs with their next and last runs.
func (c *PackageService) ListJobs(ctx context.Context, caller Caller, in JobQuery) (out Jobs, err error) {
	if err := c.config.Projections.CatchUp(ctx, c.config.Projections.Catalog); err != nil {
		return out, err
	}
	owners := map[string]*domain.Package{}
	jobs, err := read(c.core, func(catalog *domain.Catalog) (jobs []*domain.Job, err error) {
		packages, err := packagesNamed(catalog, caller, in.Package)
		if err != nil {
			return nil, err
		}
		for _, pkg := range packages {
			owners[pkg.ID], jobs = pkg, append(jobs, catalog.Jobs.Of(pkg.ID)...)
		}
		return jobs, nil
	})
	if err == nil {
		err = c.freshHistory(ctx)
	}
	if err != nil {
		return out, err
	}
	out = Jobs{Jobs: []JobInfo{}, Total: len(jobs)}
	first := min(min(max(in.Page, 1)-1, len(jobs))*JobsPerPage, len(jobs))
	for _, job := range jobs[first:min(first+JobsPerPage, len(jobs))] {
		info := jobInfo(owners[job.Package], job, c.config.Store.Now())
		if job.Last != 0 {
			if info.LastRun, err = c.config.Projections.History.Delivery(job.Last); err != nil {
				return out, err
			}
		}
		out.Jobs = append(out.Jobs, info)
	}
	return out, nil
}

// JobRef names a job.
type JobRef struct {
	Package string `json:"package"`
	Job     string `json:"job"`
}

// RunJob queues a run of a job now, beside its schedule, and names the delivery.
func (c *PackageService) RunJob(ctx context.Context, caller Caller, in JobRef) (DeliveryRef, error) {
	job, err := read(c.core, func(catalog *domain.Catalog) (*domain.Job, error) {
		pkg, err := findPackage(catalog, caller, in.Package)
		if err != nil {
			return nil, err
		}
		if job := catalog.Jobs.Named(pkg.ID, strings.TrimPrefix(in.Job, "job:")); job != nil {
			return job, nil
		}
		return nil, domain.NotFound("%s declares no job %.128q: see `hookwell job list %[1]s`", pkg.Release.KodyID, in.Job)
	})
	if err != nil {
		return DeliveryRef{}, err
	}
	position, err := c.config.Deliveries.RunJob(caller.Actor, job.Target())
	if err != nil {
		return DeliveryRef{}, err
	}
	return DeliveryRef{c.config.Store.Log.DeliveryID(position)}, nil
}

// jobsInThePast has a line for each job that a publish starts at once, because its one time has passed.
func jobsInThePast(jobs []JobInfo, now time.Time) (lines []string) {
	for _, job := range jobs {
		if job.Schedule.Type == manifest.Once && job.NextRunAt != nil && job.NextRunAt.Before(now) {
			lines = append(lines, fmt.Sprintf("The time of the job %s has passed, so it runs now.", job.Name))
		}
	}
	return lines
}
