package graph

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"infergate/graph/model"
	"infergate/internal/access"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
	"infergate/internal/traffic"
	"infergate/internal/traffic/usage"
)

func (f deploymentFields) RequestCaptures(ctx context.Context, d *model.Deployment, filter map[string]any,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.CaptureConnection, error) {
	if err := access.From(ctx).RequireValues("read captures"); err != nil {
		return nil, err
	}
	return captureKind.listOf(ctx, f.resolver, d, listArgs{filter: filter, paging: paging(first, after, last, before, limit, offset)})
}

func (f deploymentFields) Usage(ctx context.Context, d *model.Deployment, from time.Time, to *time.Time, stepSeconds *int,
	accessTokenID, apiKeyID, revisionID *string,
) ([]*usage.Point, error) {
	var p fault.Problems
	if number, err := strconv.Atoi(*cmp.Or(revisionID, new(""))); err == nil {
		id, err := query.RevisionNumbered(ctx, f.view(ctx), d.ID, number)
		if revisionID = new(id.String()); err != nil {
			return nil, fault.Under("revisionId", err)
		}
	}
	return f.usage(ctx, &p, to, stepSeconds, usage.Query{
		ProjectID: d.ProjectID, DeploymentID: d.ID, From: from, DeviceHourPrice: f.deviceHourPrice(d.ResourceGroup),
		AccessTokenID: idOf(&p, "accessTokenId", accessTokenID), APIKeyID: idOf(&p, "apiKeyId", apiKeyID), RevisionID: idOf(&p, "revisionId", revisionID),
	})
}

func (r *resolver) deviceHourPrice(groupName *string) *decimal.Decimal {
	if groupName == nil {
		return nil
	}
	group, _ := r.Config.Group(*groupName)
	if price, err := decimal.NewFromString(group.DeviceHourPrice); err == nil {
		return &price
	}
	return nil
}

func (q queryResolver) UsageReport(ctx context.Context, from time.Time, to *time.Time, groupBy []usage.Dimension, projectID *string) ([]*usage.Row, error) {
	report := usage.ReportQuery{From: from, GroupBy: groupBy, MaxRows: q.Config.Limits.ReportRows}
	if to != nil {
		if report.To = *to; to.IsZero() {
			return nil, fault.At(fault.BadInput, "to", "must be after `from`; omit it for now")
		}
	}
	if caller := access.From(ctx); projectID != nil {
		project, err := service.Find(ctx, q.view(ctx), query.Projects, "projectId", *projectID)
		if err != nil {
			return nil, err
		}
		report.Payers = []uuid.UUID{project.ID}
	} else if !caller.Is(spec.Admin) {
		report.Payers = append([]uuid.UUID{}, caller.Projects...)
	}
	return usage.Report(ctx, q.Store, report)
}

func (f projectFields) Usage(ctx context.Context, project *model.Project, from time.Time, to *time.Time, stepSeconds *int, apiKeyID *string) ([]*usage.Point, error) {
	var p fault.Problems
	return f.usage(ctx, &p, to, stepSeconds, usage.Query{ProjectID: project.ID, From: from, APIKeyID: idOf(&p, "apiKeyId", apiKeyID)})
}

// usage reads that of a project or a deployment which the caller has been shown.
func (r *resolver) usage(ctx context.Context, p *fault.Problems, to *time.Time, stepSeconds *int, q usage.Query) ([]*usage.Point, error) {
	q.MaxPoints = r.Config.Limits.UsagePoints
	if to != nil {
		if q.To = *to; q.To.IsZero() {
			p.Add("to", "must be after `from`; omit it for now")
		}
	}
	if stepSeconds != nil {
		if q.Step = time.Duration(*stepSeconds) * time.Second; q.Step == 0 {
			p.Add("stepSeconds", "is 0, but must be a multiple of 60; omit it for one point")
		}
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	points, err := usage.Read(ctx, r.Store, q)
	return pointers(points), err
}

// idOf reads an optional ID. What it names may be gone, as usage outlives tokens, keys and revisions.
func idOf(p *fault.Problems, at fault.Path, ref *string) uuid.UUID {
	if ref == nil {
		return uuid.Nil
	}
	id, _ := spec.ParseID(*ref)
	if id == uuid.Nil {
		p.Add(at, "is %q, but must be an ID, which is a UUID", *ref)
	}
	return id
}

func (q queryResolver) DeploymentActivity(ctx context.Context, id string) (*traffic.Activity, error) {
	d, err := q.Deployment(ctx, id)
	if d == nil {
		return nil, err
	}
	all, _ := q.Activity()
	return new(all[d.ID]), nil
}
