"""The links that systems are chains of. `chain.LINKS` names them all."""
