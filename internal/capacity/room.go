package capacity

import (
	"maps"
	"slices"
)

// room is what is free on each node.
type room map[string]Slots

func (r room) clone() room {
	copied := make(room, len(r))
	for node, free := range r {
		copied[node] = maps.Clone(free)
	}
	return copied
}

// add adds what some pods hold, so many times. With -1, it takes that away.
func (r room) add(times int, pods ...Pod) {
	for _, pod := range pods {
		if free := r[pod.Node]; free != nil {
			free.Add(pod.Devices, times)
		}
	}
}

// place puts a pod on the first node that has room for it in all of the rooms, and takes that room.
func place(pod Pod, rooms ...room) (_ Pod, ok bool) {
	nodes := pod.Nodes
	if nodes == nil {
		nodes = slices.Sorted(maps.Keys(rooms[0]))
	}
	for _, pod.Node = range nodes {
		if !slices.ContainsFunc(rooms, func(r room) bool { return r[pod.Node].lacks(pod.Devices, 0) != "" }) {
			for _, r := range rooms {
				r.add(-1, pod)
			}
			return pod, true
		}
	}
	return pod, len(pod.Devices) == 0
}

// take places replicas in their order for as long as they fit, and returns how many that was. It spoils the rooms if
// that is not all.
func take(replicas []*Ask, rooms ...room) int {
	for i, replica := range replicas {
		for range replica.Size {
			if _, ok := place(replica.Pod, rooms...); !ok {
				return i
			}
		}
	}
	return len(replicas)
}

// fitting is take, but leaves the rooms as they are.
func fitting(replicas []*Ask, rooms ...room) int {
	copies := make([]room, len(rooms))
	for i, r := range rooms {
		copies[i] = r.clone()
	}
	return take(replicas, copies...)
}

// group is a resource group whose deployments take turns.
type group struct {
	// empty is the room with nobody in it, and now what is free. later is what will be free once the pods that are
	// leaving or to be evicted have ended, and those who have waited longer have started.
	empty, now, later room
	// staying has each deployment's pods that are not leaving, each on the node that it has or will get.
	staying map[*Deployment][]Pod
}

func newGroup(nodes room, deployments []*Deployment) *group {
	g := &group{empty: nodes, now: nodes.clone(), later: nodes.clone(), staying: map[*Deployment][]Pod{}}
	for _, d := range deployments {
		for _, pod := range d.Pods {
			if g.now.add(-1, pod); !pod.Leaving && pod.Node != "" {
				g.later.add(-1, pod)
				g.staying[d] = append(g.staying[d], pod)
			}
		}
	}
	for _, d := range deployments {
		for _, pod := range d.Pods {
			if pod.Node != "" || pod.Leaving {
				continue
			}
			placed, ok := place(pod, g.now, g.later)
			if !ok {
				placed, ok = place(pod, g.later)
			}
			if ok {
				g.staying[d] = append(g.staying[d], placed)
			}
		}
	}
	return g
}

// without returns what would be free later, if some deployments slept.
func (g *group) without(victims []*Deployment) room {
	r := g.later.clone()
	for _, victim := range victims {
		r.add(1, g.staying[victim]...)
	}
	return r
}
