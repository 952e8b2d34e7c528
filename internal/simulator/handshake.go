package simulator

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strconv"

	"github.com/google/uuid"
)

// transfer is vLLM's kv_transfer_params.
type transfer struct {
	DoRemoteDecode  bool    `json:"do_remote_decode"`
	DoRemotePrefill bool    `json:"do_remote_prefill"`
	EngineID        string  `json:"remote_engine_id"`
	RequestID       string  `json:"remote_request_id"`
	BlockIDs        [][]int `json:"remote_block_ids"`
	Host            string  `json:"remote_host"`
	Port            int     `json:"remote_port"`
}

// prepare does this replica's part of what comes before the first token. Only vLLM's prefill has
// something to offer to the other part.
func (s *Simulator) prepare(w http.ResponseWriter, r *http.Request, req *request, a *answer) (offer *transfer, err error) {
	switch {
	case s.settings.Role == "" && (req.Transfer != nil || req.BootstrapRoom != nil || req.BootstrapHost != nil):
		return nil, refuse(http.StatusBadRequest, "the request has transfer fields, but this simulator has no --role")
	case s.settings.Role == "":
		return nil, s.prefill(r.Context(), req, a)
	case s.settings.Handshake == HandshakeSGLang:
		return nil, s.meetInRooms(w, r, req, a)
	case req.BootstrapRoom != nil || r.Header.Get("X-Request-Id") == "":
		return nil, refuse(http.StatusBadRequest, "vLLM's handshake takes an X-Request-Id, and no bootstrap_room")
	case req.manySequences() && req.Transfer != nil:
		return nil, refuse(http.StatusBadRequest, "vLLM's handshake carries one sequence, and all of these would be decoded from the first")
	case req.manySequences():
		return nil, s.prefill(r.Context(), req, a)
	case s.settings.Role == RolePrefill:
		return s.offerBlocks(r, req, a)
	default:
		return nil, s.takeBlocks(w, r, req, a)
	}
}

// offerBlocks is the first leg of vLLM's handshake.
func (s *Simulator) offerBlocks(r *http.Request, req *request, a *answer) (*transfer, error) {
	switch t := req.Transfer; {
	case t == nil || !t.DoRemoteDecode || t.DoRemotePrefill || t.Host != "" || t.Port != 0 || t.EngineID != "" || t.BlockIDs != nil:
		return nil, refuse(http.StatusBadRequest, "prefill needs kv_transfer_params with do_remote_decode and no remote")
	case req.Stream || req.limit() != 1:
		return nil, refuse(http.StatusBadRequest, "prefill must be asked for one token, and no stream")
	}
	if err := s.prefill(r.Context(), req, a); err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(localAddress(r))
	if err != nil {
		return nil, err
	}
	offer := &transfer{DoRemotePrefill: true, EngineID: replicaName(r), RequestID: uuid.NewString(), BlockIDs: [][]int{{1}}, Host: host}
	if offer.Port, err = strconv.Atoi(port); err != nil {
		return nil, err
	}
	_, err = s.rooms.fill(offer.RequestID, blocks{RequestHash: requestHash(r.Header.Get("X-Request-Id"), req), Cached: a.cached})
	return offer, err
}

// takeBlocks is the second leg of vLLM's handshake.
func (s *Simulator) takeBlocks(w http.ResponseWriter, r *http.Request, req *request, a *answer) error {
	t := req.Transfer
	if t == nil || !t.DoRemotePrefill || t.DoRemoteDecode || t.Host == "" || t.EngineID == "" || len(t.BlockIDs) == 0 {
		return refuse(http.StatusBadRequest, "decode needs the kv_transfer_params that prefill answered with")
	}
	from := net.JoinHostPort(t.Host, strconv.Itoa(t.Port))
	return fetch(r.Context(), w, from, t.RequestID, requestHash(r.Header.Get("X-Request-Id"), req), a)
}

// meetInRooms is either leg of SGLang's handshake, in which each waits for the other. The simulator's
// bootstrap port is its serving port.
func (s *Simulator) meetInRooms(w http.ResponseWriter, r *http.Request, req *request, a *answer) error {
	rooms := req.BootstrapRoom
	switch {
	case req.Transfer != nil:
		return refuse(http.StatusBadRequest, "SGLang's handshake takes no kv_transfer_params")
	case len(rooms) == 0 || slices.Min(rooms) < 0:
		return refuse(http.StatusBadRequest, "the request needs a bootstrap_room from 0 to 2^63 - 1")
	case len(req.BootstrapHost) != len(rooms) || len(req.BootstrapPort) != len(rooms):
		return refuse(http.StatusBadRequest, "each bootstrap_room needs a bootstrap_host and a bootstrap_port")
	case len(req.Prompt) > 1 && req.manySequences() && len(rooms) != len(req.Prompt):
		return refuse(http.StatusBadRequest, "each prompt of a batch needs a bootstrap_room of its own")
	}
	if s.settings.Role == RolePrefill {
		if err := s.prefill(r.Context(), req, a); err != nil {
			return err
		}
		a.tokens = 1
	}
	for i, number := range rooms {
		room := strconv.FormatInt(number, 10)
		bootstrap := req.BootstrapHost[i] + ":" + strconv.Itoa(req.BootstrapPort[i])
		var err error
		if s.settings.Role == RolePrefill {
			err = s.awaitDecode(r.Context(), room, blocks{RequestHash: requestHash(room, req), Cached: a.cached})
		} else {
			err = fetch(r.Context(), w, bootstrap, room, requestHash(room, req), a)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Simulator) awaitDecode(ctx context.Context, name string, b blocks) error {
	room, err := s.rooms.fill(name, b)
	if err != nil {
		return err
	}
	return await(ctx, room.taken, "no decode replica came to room "+name)
}
