package deployments

import (
	"crypto/rand"
	"reflect"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/service"
	"infergate/internal/spec"
)

// settings is the part of a deployment that can change without a new revision. Its JSON has the shape of CreateDeploymentInput, so that
// its differences have the paths that callers know.
type settings struct {
	Metadata struct {
		Name string   `json:"name"`
		Tags []string `json:"tags,omitempty"`
	} `json:"metadata"`
	Network struct {
		Public     bool        `json:"openToPublic"`
		Host       *string     `json:"preferredDomainName,omitzero"`
		Ports      []int       `json:"ports,omitempty"`
		Login      *spec.Login `json:"-"`
		SharedWith []uuid.UUID `json:"sharedWith,omitempty"`
	} `json:"networkAccess"`
	Strategy           spec.Strategy    `json:"defaultDeploymentStrategy"`
	Count              int              `json:"replicaCount"`
	PrefillCount       *int             `json:"prefillReplicaCount,omitzero"`
	Scaling            spec.Scaling     `json:"scaling,omitzero"`
	Options            spec.Options     `json:"options"`
	Components         []spec.Component `json:"components,omitempty"`
	DisabledComponents []string         `json:"disabledComponents,omitempty"`
	SourceRef          *spec.SourceRef  `json:"sourceRef,omitzero"`
	Price              *spec.Price      `json:"price,omitzero"`
}

func settingsOf(d *ent.Deployment) settings {
	s := settings{
		Strategy: d.Strategy, Count: d.ReplicaCount, PrefillCount: d.PrefillReplicaCount, Scaling: d.Scaling, Options: d.Options,
		Components: d.Components, DisabledComponents: d.DisabledComponents, SourceRef: d.Source, Price: d.Price,
	}
	s.Network.SharedWith = d.SharedWith
	s.Metadata.Name, s.Metadata.Tags = d.Name, d.Tags
	s.Network.Public, s.Network.Host, s.Network.Ports, s.Network.Login = d.Public, d.Host, d.Ports, d.Login
	return s
}

// writeTo sets the columns, of a new row or an old one.
func (s settings) writeTo(m *ent.DeploymentMutation) {
	m.SetName(s.Metadata.Name)
	m.SetTags(append([]string{}, s.Metadata.Tags...))
	m.SetPublic(s.Network.Public)
	m.SetPorts(append([]int{}, s.Network.Ports...))
	service.SetOrClear(s.Network.Host, m.SetHost, m.ClearHost)
	service.SetOrClear(s.Network.Login, func(l spec.Login) { m.SetLogin(&l) }, m.ClearLogin)
	m.SetSharedWith(s.Network.SharedWith)
	service.SetOrClear(s.Price, func(p spec.Price) { m.SetPrice(&p) }, m.ClearPrice)
	m.SetStrategy(s.Strategy)
	m.SetReplicaCount(s.Count)
	service.SetOrClear(s.PrefillCount, m.SetPrefillReplicaCount, m.ClearPrefillReplicaCount)
	m.SetScaling(s.Scaling)
	m.SetOptions(s.Options)
	m.SetComponents(s.Components)
	m.SetDisabledComponents(s.DisabledComponents)
	service.SetOrClear(s.SourceRef, func(r spec.SourceRef) { m.SetSource(&r) }, m.ClearSource)
}

// setLogin keeps the stored login if it is the same one, so that giving it again changes nothing.
func (s *settings) setLogin(given *spec.BasicAuth) {
	switch old := s.Network.Login; {
	case given == nil:
		s.Network.Login = nil
	case old == nil || !old.Admits(*given):
		s.Network.Login = new(given.Login([]byte(rand.Text())))
	default:
		s.Network.Login = new(given.Login(old.Salt)) // the name of its secret may differ
	}
}

// revokes reports whether someone who may call a deployment with the old settings may not with these.
func (s settings) revokes(old settings) bool {
	return old.Network.Public && !s.Network.Public || old.Network.Login != nil && !reflect.DeepEqual(old.Network.Login, s.Network.Login)
}

// clampCount brings a count that the caller did not choose within the bounds.
func (s *settings) clampCount() {
	if most := s.Scaling.MaxReplicas; most != nil && *most > 0 {
		s.Count = min(s.Count, *most)
	}
	if least := s.Scaling.MinReplicas; least != nil {
		s.Count = max(s.Count, *least)
	}
}

// changedSettings says which settings a change gives another value. Rights and checks follow from it.
type changedSettings struct {
	name, public, login, host, ports, strategy, counts, components, disabledComponents, sourceRef, price bool
}

// compare returns which settings differ from old, which is nil for a new deployment.
func (s settings) compare(old *settings) changedSettings {
	isNew := old == nil
	if isNew {
		old = &settings{}
	}
	return changedSettings{
		name:     isNew || s.Metadata.Name != old.Metadata.Name,
		public:   isNew || s.Network.Public != old.Network.Public,
		login:    !reflect.DeepEqual(s.Network.Login, old.Network.Login),
		host:     !reflect.DeepEqual(s.Network.Host, old.Network.Host),
		ports:    !slices.Equal(s.Network.Ports, old.Network.Ports),
		strategy: isNew || len(spec.Diff(old.Strategy, s.Strategy)) > 0,
		counts:   isNew || s.Count != old.Count || !reflect.DeepEqual(s.PrefillCount, old.PrefillCount),
		// A pod template's numbers may change their Go types on the way through the database, so compare as JSON.
		components:         len(s.Components)+len(old.Components) > 0 && len(spec.Diff(old.Components, s.Components)) > 0,
		disabledComponents: !slices.Equal(s.DisabledComponents, old.DisabledComponents),
		sourceRef:          !reflect.DeepEqual(s.SourceRef, old.SourceRef),
		price:              s.Price.String() != old.Price.String(),
	}
}

// changesSince lists what differs from old, which is nil for a new deployment, for events and plans. It shows no password.
func (s settings) changesSince(old *settings) []spec.Change {
	changes := spec.Diff(old, s)
	var before *spec.Login
	if old != nil {
		before = old.Network.Login
	}
	if !reflect.DeepEqual(before, s.Network.Login) {
		changes = append(changes, spec.Change{Path: "networkAccess.basicAuth", From: withoutPassword(before), To: withoutPassword(s.Network.Login)})
	}
	return changes
}

func withoutPassword(login *spec.Login) any {
	if login == nil {
		return nil
	}
	return map[string]any{"username": login.Username, "password": spec.Hidden}
}
