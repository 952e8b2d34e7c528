package spec

import (
	"slices"
	"strings"

	"infergate/internal/fault"

	"github.com/shopspring/decimal"
)

// The slots that every machine has, and the one entry of ResourceOpts.
const (
	SlotCPU    = "cpu"
	SlotMemory = "mem"
	OptShmem   = "shmem"
)

// The slots of the accelerators that engines have images for.
const (
	SlotCUDA   = "cuda.device"
	SlotROCm   = "rocm.device"
	SlotTPU    = "tpu.device"
	SlotGaudi  = "gaudi2.device"
	SlotIntel  = "xpu.device"
	SlotAscend = "ascend.device"
	SlotNeuron = "neuron.device"
)

// Vendor is one kind of accelerator.
type Vendor struct {
	// Slot is its name in a revision, and Resource its name in Kubernetes.
	Slot, Resource string
	// Visible is the variable that limits a process to some of the machine's devices.
	Visible string
}

// Vendors lists the accelerators that have a slot of their own.
var Vendors = []Vendor{
	{SlotCUDA, "nvidia.com/gpu", "CUDA_VISIBLE_DEVICES"},
	{SlotROCm, "amd.com/gpu", "ROCR_VISIBLE_DEVICES"},
	{SlotTPU, "google.com/tpu", "TPU_VISIBLE_CHIPS"},
	{SlotGaudi, "habana.ai/gaudi", "HABANA_VISIBLE_MODULES"},
	{SlotIntel, "gpu.intel.com/i915", "ZE_AFFINITY_MASK"},
	{SlotAscend, "huawei.com/Ascend910", "ASCEND_RT_VISIBLE_DEVICES"},
	{SlotNeuron, "aws.amazon.com/neuron", "NEURON_RT_VISIBLE_CORES"},
}

// Some vendors advertise their devices under several names, which begin like this.
var vendorFamilies = map[string]string{
	"nvidia.com/mig":            SlotCUDA,
	"nvidia.com/gpu.":           SlotCUDA,
	"gpu.intel.com/xe":          SlotIntel,
	"huawei.com/Ascend":         SlotAscend,
	"aws.amazon.com/neuroncore": SlotNeuron,
}

// SlotName returns the one name under which a resource is merged and stored: "nvidia.com/gpu" is
// "cuda.device", and "memory" is "mem".
func SlotName(resourceType string) string {
	if resourceType == "memory" {
		return SlotMemory
	}
	for _, v := range Vendors {
		if resourceType == v.Resource {
			return v.Slot
		}
	}
	return resourceType
}

// ResourceName returns what Kubernetes calls a slot.
func ResourceName(slot string) string {
	if slot == SlotMemory {
		return "memory"
	}
	for _, v := range Vendors {
		if slot == v.Slot {
			return v.Resource
		}
	}
	return slot
}

// VendorOf returns the slot of the vendor whose devices a resource counts, or "" if it is no accelerator.
func VendorOf(resourceType string) string {
	for _, v := range Vendors {
		if resourceType == v.Slot || resourceType == v.Resource {
			return v.Slot
		}
	}
	for prefix, slot := range vendorFamilies {
		if strings.HasPrefix(resourceType, prefix) {
			return slot
		}
	}
	return ""
}

// SlotIsSize reports whether a resource is counted in bytes.
func SlotIsSize(resourceType string) bool {
	name := SlotName(resourceType)
	return name == SlotMemory || name == "ephemeral-storage" || strings.HasPrefix(name, "hugepages-")
}

// Amount reads q in the unit of a resource: cores, bytes or devices.
func (q Quantity) Amount(resourceType string) (decimal.Decimal, error) {
	switch {
	case resourceType == SlotCPU:
		return q.Cores()
	case SlotIsSize(resourceType):
		n, err := q.Bytes()
		return decimal.NewFromInt(n), err
	}
	n, err := q.Count()
	return decimal.NewFromInt(int64(n)), err
}

// Canonical returns the one spelling of q for a resource, which Kubernetes reads the same way. A q
// that cannot be read is returned as it is.
func (q Quantity) Canonical(resourceType string) Quantity {
	amount, err := q.Amount(resourceType)
	switch {
	case err != nil:
		return q
	case SlotIsSize(resourceType):
		return SizeOf(amount.IntPart())
	}
	return Quantity(amount.String())
}

// Devices returns the vendor of the accelerators among the slots, and how many there are.
func (s Slots) Devices() (vendor string, count int) {
	for _, slot := range s.Entries {
		if n, _ := slot.Quantity.Count(); n > 0 && VendorOf(slot.ResourceType) != "" {
			vendor, count = VendorOf(slot.ResourceType), count+n
		}
	}
	return vendor, count
}

// ResolveQuota checks the slots of a quota, and gives them their stored names and spellings.
func (s Slots) ResolveQuota() (Slots, error) {
	var p fault.Problems
	var names []string
	for i, slot := range s.Entries {
		at, name := fault.Path("entries").Index(i), SlotName(strings.TrimSpace(slot.ResourceType))
		switch amount, err := slot.Quantity.Amount(name); {
		case name != SlotCPU && !SlotIsSize(name) && VendorOf(name) == "" && !strings.Contains(name, "/"):
			p.Add(at.Field("resourceType"), "is %q, but must be a slot such as cuda.device, cpu or mem, or an extended resource such as example.com/device", name)
		case slices.Contains(names, name):
			p.Add(at.Field("resourceType"), "repeats %s; list it once", name)
		case err != nil:
			p.Add(at.Field("quantity"), "%v", err)
		case amount.GreaterThan(decimal.New(1, 15)):
			p.Add(at.Field("quantity"), "is %s, which is more than any cluster has; leave the slot out for no bound", slot.Quantity)
		case slot.Request != nil:
			p.Add(at.Field("request"), "has no meaning in a quota, which bounds quantities; remove it")
		}
		names = append(names, name)
	}
	var resolved Slots
	for i, name := range names {
		resolved.Entries = append(resolved.Entries, Slot{ResourceType: name, Quantity: s.Entries[i].Quantity.Canonical(name)})
	}
	return resolved, p.Err()
}

// PodSlots returns the slots of each pod of a resolved revision, or of each of its prefill replicas.
func (r Revision) PodSlots(prefill bool) Slots {
	if prefill && r.Prefill != nil {
		// Merging fails only on paths to unset.
		r, _ = Merge(Revision{Resources: r.Resources}, Revision{Resources: r.Prefill.Resources})
	}
	return r.Resources.Slots
}

// DescribeSlot writes an amount of a resource, as in "2 cuda.device" or "16Gi of mem".
func DescribeSlot(resourceType string, amount decimal.Decimal) string {
	if SlotIsSize(resourceType) {
		return string(SizeOf(amount.IntPart())) + " of " + resourceType
	}
	return amount.String() + " " + resourceType
}
