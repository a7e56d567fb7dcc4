package command

// The formats of the log and of snapshots.
const (
	FirstFormat = 1
	// Format is the newest that this build reads, and the one in which a new cluster starts.
	Format = 2
)

// RaiseFormat moves the cluster to a newer format. It is void unless all Members have reported that format.
type RaiseFormat struct {
	To      uint32   `cbor:"1,keyasint"`
	Members []string `cbor:"2,keyasint"`
}
