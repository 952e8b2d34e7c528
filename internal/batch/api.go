package batch

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"entgo.io/ent/dialect/sql"
	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"infergate/internal/access"
	"infergate/internal/fault"
	"infergate/internal/gateway/refusal"
	"infergate/internal/share"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// Service serves /v1/files and /v1/batches, and runs batches while its instance leads.
type Service struct {
	deps    Deps
	storage *storage
	// changed tells this instance's runner of a new or cancelled batch. Another's finds it by polling.
	changed chan struct{}
	// validating lets one job or trial read its file at a time, which takes a core and much memory.
	validating *semaphore.Weighted
}

// New returns a service, which runs nothing without Lead.
func New(deps Deps) *Service {
	return &Service{deps: deps, storage: newStorage(deps), changed: make(chan struct{}, 1), validating: semaphore.NewWeighted(1)}
}

// call is one request to the API.
type call struct {
	*Service
	w          http.ResponseWriter
	r          *http.Request
	credential *access.Credential
	// maker is who calls. projects are those that it calls in, and nil for an ADMIN who names none.
	maker    uuid.UUID
	projects []uuid.UUID
	// id is the one in the path.
	id string
}

// routes have * in the place of an ID. A route that returns nil has written its answer.
var routes = map[string]func(*call, context.Context) (any, error){
	"POST files":            (*call).createFile,
	"GET files":             (*call).listFiles,
	"GET files/*":           (*call).getFile,
	"DELETE files/*":        (*call).deleteFile,
	"GET files/*/content":   (*call).downloadFile,
	"POST batches":          (*call).createBatch,
	"GET batches":           (*call).listBatches,
	"GET batches/*":         (*call).getBatch,
	"POST batches/*/cancel": (*call).cancelBatch,
}

// errCut means that an answer has begun, and cannot be finished.
var errCut = errors.New("the answer was cut short")

// Serve answers a request. Its error is a refusal, unless the answer has begun.
func (s *Service) Serve(w http.ResponseWriter, r *http.Request, credential *access.Credential) error {
	c := &call{Service: s, w: w, r: r, credential: credential}
	if err := c.identify(); err != nil {
		return err
	}
	path := strings.Split(strings.Trim(strings.TrimPrefix(r.URL.Path, "/v1/"), "/"), "/")
	if len(path) > 1 {
		c.id, path[1] = path[1], "*"
	}
	route := routes[r.Method+" "+strings.Join(path, "/")]
	if route == nil {
		return refusal.New(http.StatusNotFound, "route_not_allowed", "The route %s %s is not served.", r.Method, refusal.Clip(r.URL.Path))
	}
	answer, err := route(c, share.WithOwner(r.Context(), credential.Owner(nil)))
	if err != nil || answer == nil {
		return c.explain(err)
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(answer)
}

func (c *call) explain(err error) error {
	if _, refused := errors.AsType[*refusal.Error](err); refused || err == nil || errors.Is(err, errCut) || c.r.Context().Err() != nil {
		return err
	}
	if fault.CodeOf(store.MarkOutage(err)) != fault.Unavailable {
		c.deps.Log.Error("a request for files or batches failed", "path", c.r.URL.Path, "error", err)
	}
	return refusal.Temporary("storage_unavailable", "The database did not answer. Try again shortly.")
}

// identify finds who calls, and in which projects.
func (c *call) identify() error {
	credential := c.credential
	switch {
	case credential.Unchecked:
		return refusal.Temporary("credential_unchecked", "The credential cannot be checked now, as its identity provider does not answer. Try again shortly.")
	case credential.Login != nil:
		return refusal.New(http.StatusUnauthorized, "invalid_api_key", "Files and batches take an API key or an access token, and no login.")
	case credential.Problem != "":
		return refusal.New(http.StatusUnauthorized, "invalid_api_key", "%s", credential.Problem)
	}
	c.maker = credential.Owner(nil).Credential
	if credential.Role != spec.Admin {
		c.projects = append([]uuid.UUID{}, credential.Projects...)
	}
	if len(credential.Tokens) > 0 {
		c.projects = []uuid.UUID{credential.Tokens[0].Project}
	}
	name := strings.TrimSpace(c.r.Header.Get("Openai-Project"))
	if name == "" {
		return nil
	}
	id, found := c.deps.Keys.Directory.ProjectID(name)
	if given, isID := spec.ParseID(name); isID {
		id, found = given, c.deps.Keys.Directory.HasProject(given)
	}
	if !found || c.projects != nil && !slices.Contains(c.projects, id) {
		return refusal.New(http.StatusNotFound, "project_not_found", "OpenAI-Project is %q, but this credential has no such project.", refusal.Clip(name))
	}
	c.projects = []uuid.UUID{id}
	return nil
}

// owner returns whose a new file is.
func (c *call) owner() (share.Owner, error) {
	switch {
	case c.projects == nil:
		return share.Owner{Project: c.deps.Store.DefaultProject(), Credential: c.maker}, nil
	case len(c.projects) == 1:
		return share.Owner{Project: c.projects[0], Credential: c.maker}, nil
	}
	return share.Owner{}, invalid("You are in %d projects. Name one in the header OpenAI-Project.", len(c.projects))
}

// visible selects the files or batches that the caller may read, cancel and delete.
func (c *call) visible(s *sql.Selector) {
	if c.projects != nil {
		sql.FieldIn("project_id", c.projects...)(s)
	}
	if !c.credential.Is(spec.Member) {
		sql.FieldEQ("maker_id", c.maker)(s)
	}
}

// page is which rows to list. IDs rise with time.
type page struct {
	after     uuid.UUID
	limit     int
	ascending bool
}

func readPage(query url.Values, prefix string, usual, most int) (p page, err error) {
	if p.limit = usual; query.Has("limit") {
		if p.limit, _ = strconv.Atoi(query.Get("limit")); p.limit < 1 || p.limit > most {
			return p, invalid("limit is %q, but must be from 1 to %d.", refusal.Clip(query.Get("limit")), most)
		}
	}
	if after := query.Get("after"); after != "" {
		if p.after = parseID(prefix, after); p.after == uuid.Nil {
			return p, invalid("after is %q, but must be an ID from the page before.", refusal.Clip(after))
		}
	}
	order := query.Get("order")
	if p.ascending = order == "asc"; order != "" && order != "asc" && order != "desc" {
		return p, invalid("order is %q, but must be asc or desc.", refusal.Clip(order))
	}
	return p, nil
}

func (p page) where(s *sql.Selector) {
	if p.after != uuid.Nil && p.ascending {
		sql.FieldGT("id", p.after)(s)
	} else if p.after != uuid.Nil {
		sql.FieldLT("id", p.after)(s)
	}
}

func (p page) order(s *sql.Selector) {
	if p.ascending {
		s.OrderBy(sql.Asc(s.C("id")))
	} else {
		s.OrderBy(sql.Desc(s.C("id")))
	}
}

// listOf takes up to one row more than the page has.
func listOf[T any](p page, rows []*T, describe func(*T) object) object {
	data := []object{}
	for _, row := range rows[:min(len(rows), p.limit)] {
		data = append(data, describe(row))
	}
	list := object{"object": "list", "data": data, "has_more": len(rows) > p.limit, "first_id": nil, "last_id": nil}
	if len(data) > 0 {
		list["first_id"], list["last_id"] = data[0]["id"], data[len(data)-1]["id"]
	}
	return list
}

func invalid(format string, args ...any) error {
	return refusal.New(http.StatusBadRequest, "invalid_parameter", format, args...)
}

func unreadable(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refusal.New(http.StatusRequestTimeout, "upload_timeout", "The body stalled (limits.upload-stall-seconds), or took over 5 minutes to arrive.")
	}
	return refusal.New(http.StatusBadRequest, "invalid_body", "The body could not be read to its end: %s.", refusal.Clip(err.Error()))
}
