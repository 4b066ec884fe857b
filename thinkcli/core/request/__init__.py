"""From a request on any wire to exactly what one provider is sent."""
